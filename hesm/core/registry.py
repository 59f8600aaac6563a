"""Finds plugins through the `hesm` entry-point group, and loads their components when used."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import Any

import pluggy

from hesm.core.errors import InputError, unknown
from hesm.core.interfaces import INTERFACES

KINDS = tuple(INTERFACES)
ALL_KINDS = (*KINDS, "source", "exporter", "table")
INTERFACE_VERSION = 1  # a plugin's module gives its own as HESM_INTERFACE; if not, it is 1
OWN_PACKAGE = "hesm"

hookimpl = pluggy.HookimplMarker("hesm")
_hookspec = pluggy.HookspecMarker("hesm")

type Register = Callable[[str, str, str], None]


class Hooks:
    @_hookspec
    def hesm_register(self, register: Register) -> None:
        """Call `register(kind, name, "module:Class")` for each component.

        The class is named as text, so that a run imports only what it uses.
        """


@dataclass(frozen=True)
class Entry:
    kind: str
    name: str
    target: str
    package: str
    version: str

    def __str__(self) -> str:
        return f"The {self.kind} {self.name!r} of the package {self.package}"

    def load(self, interface: type | None = None) -> Any:
        """Import the component. `interface` is its base class, for a kind outside the core."""
        try:
            component = resolve_name(self.target)
        except (Exception, SystemExit) as error:
            raise InputError(f"{self} failed to load: {error}.") from error
        interface = interface or INTERFACES.get(self.kind)
        if interface and interface not in getattr(component, "__mro__", ()):
            raise InputError(f"{self} is not a subclass of {interface.__name__}.")
        return component


class Registry:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._failures: list[str] = []

    def add_plugin(self, entry_point: EntryPoint) -> None:
        """Register all of a plugin's components or, if it is broken, none."""
        origin = entry_point.dist
        package, version = (origin.name, origin.version) if origin else (entry_point.module, "")
        try:
            declared = _declarations(entry_point.load())
            self.entries += [Entry(*each, package, version) for each in declared]
        except (Exception, SystemExit) as error:
            reason = str(error).rstrip(".")
            self._failures.append(f"The plugin package {package} failed to load: {reason}.")

    @property
    def problems(self) -> list[str]:
        clashes = (_clash(self._matches(each.kind, each.name)) for each in self.entries)
        return [*self._failures, *dict.fromkeys(filter(None, clashes))]

    def names(self, kind: str) -> list[str]:
        return sorted({entry.name for entry in self.entries if entry.kind == kind})

    def select(self, name: str) -> list[Entry]:
        """The components of that name, whatever their kind, or those of that package."""
        if found := [each for each in self.entries if name in (each.name, each.package)]:
            return found
        raise self._unknown("plugin", name, sorted({each.name for each in self.entries}))

    def find(self, kind: str, name: str) -> Entry:
        """No other package can take a bundled component's name."""
        found = self._matches(kind, name)
        if not found:
            raise self._unknown(kind, name, self.names(kind))
        if len(found) > 1 and found[0].package != OWN_PACKAGE:
            raise InputError(_clash(found))
        return found[0]

    def load(self, kind: str, name: str, interface: type | None = None) -> Any:
        return self.find(kind, name).load(interface)

    def _matches(self, kind: str, name: str) -> list[Entry]:
        found = (entry for entry in self.entries if (entry.kind, entry.name) == (kind, name))
        return sorted(found, key=lambda entry: (entry.package != OWN_PACKAGE, entry.package))

    def _unknown(self, what: str, name: str, valid: list[str]) -> InputError:
        return InputError(" ".join([str(unknown(what, name, valid)), *self._failures]))


def _declarations(module: Any) -> list[tuple[str, str, str]]:
    if (wanted := getattr(module, "HESM_INTERFACE", 1)) != INTERFACE_VERSION:
        raise InputError(
            f"it is written for version {wanted!r} of the plugin interface, and this hesm has "
            f"version {INTERFACE_VERSION}. Upgrade the older of the two"
        )
    declared = []

    def register(kind: str, name: str, target: str) -> None:
        if kind not in ALL_KINDS:
            raise unknown("kind", kind, ALL_KINDS)
        if not (isinstance(name, str) and isinstance(target, str)):
            raise InputError(
                f'give the name and the class as text, as in "{module.__name__}:Class"'
            )
        declared.append((kind, name, target))

    manager = pluggy.PluginManager("hesm")
    manager.add_hookspecs(Hooks)
    manager.register(module)
    manager.check_pending()
    if not manager.hook.hesm_register.get_hookimpls():
        raise InputError("it has no function hesm_register marked with @hesm.hookimpl")
    manager.hook.hesm_register(register=register)
    return declared


def _clash(alike: list[Entry]) -> str | None:
    if len(alike) == 1:
        return None
    first, packages = alike[0], " and ".join(each.package for each in alike)
    outcome = "hesm's own is used" if first.package == OWN_PACKAGE else "none can be used"
    return (
        f"The packages {packages} each have the {first.kind} {first.name!r}, so {outcome}. "
        "Rename or uninstall one."
    )


@cache
def installed() -> Registry:
    registry = Registry()
    for entry_point in entry_points(group="hesm"):
        registry.add_plugin(entry_point)
    return registry
