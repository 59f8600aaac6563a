"""Finds plugins through the `hesm` entry-point group, and loads their components when used."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import Any, TypeAlias

import pluggy

from hesm.core.errors import InputError, unknown

KINDS = ("space", "supernet", "surrogate", "evaluator", "optimizer")
ALL_KINDS = (*KINDS, "table")  # a table is a function from a name to a `hesm.tables.Table`

hookimpl = pluggy.HookimplMarker("hesm")
_hookspec = pluggy.HookspecMarker("hesm")

Register: TypeAlias = Callable[[str, str, str], None]


class Hooks:
    @_hookspec
    def hesm_register(self, register: Register) -> None:
        """Call `register(kind, name, "module:Class")` for each component.

        The class is named as text, so that listing plugins imports nothing heavy.
        """


@dataclass(frozen=True)
class Entry:
    kind: str
    name: str
    target: str
    package: str
    version: str


class Registry:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.problems: list[str] = []

    def add_plugin(self, entry_point: EntryPoint) -> None:
        """Register a plugin's components. If it is broken, only its own users will notice."""
        origin = entry_point.dist
        package, version = (origin.name, origin.version) if origin else (entry_point.module, "")
        manager = pluggy.PluginManager("hesm")
        manager.add_hookspecs(Hooks)
        try:
            manager.register(entry_point.load())
            manager.check_pending()
            manager.hook.hesm_register(register=partial(self._add, package, version))
        except Exception as error:
            self.problems.append(f"The plugin package {package} failed to load: {error}.")

    def _add(self, package: str, version: str, kind: str, name: str, target: str) -> None:
        if kind not in ALL_KINDS:
            raise unknown("kind", kind, ALL_KINDS)
        self.entries.append(Entry(kind, name, target, package, version))

    def names(self, kind: str) -> list[str]:
        return sorted({entry.name for entry in self.entries if entry.kind == kind})

    def load(self, kind: str, name: str) -> Any:
        found = [entry for entry in self.entries if (entry.kind, entry.name) == (kind, name)]
        if not found:
            raise InputError(" ".join([str(unknown(kind, name, self.names(kind))), *self.problems]))
        if len(found) > 1:
            packages = " and ".join(entry.package for entry in found)
            raise InputError(f"{packages} each provide the {kind} {name!r}. Uninstall one.")
        try:
            return resolve_name(found[0].target)
        except Exception as error:
            raise InputError(
                f"The {kind} {name!r} of the package {found[0].package} failed to load: {error}."
            ) from error


@cache
def installed() -> Registry:
    registry = Registry()
    for entry_point in entry_points(group="hesm"):
        registry.add_plugin(entry_point)
    return registry
