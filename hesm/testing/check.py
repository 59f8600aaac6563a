"""Pairs components with the rules of their kind."""

import inspect
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from hesm.core import InputError
from hesm.core.interfaces import INTERFACES
from hesm.core.registry import installed
from hesm.testing.subject import TRIALS, Breach, Rule, Subject


@dataclass(frozen=True)
class Check:
    """Calling it raises `Breach`, with what went wrong and what to do, unless the rule holds."""

    subject: Subject
    rule: Rule

    @property
    def component(self) -> str:
        return f"{self.subject.kind} {self.subject.name}"

    @property
    def claim(self) -> str:
        return self.rule.__name__.replace("_", " ")

    def __str__(self) -> str:
        return f"{self.component} {self.claim}"

    def __call__(self) -> None:
        try:
            self.rule(self.subject)
        except Exception as error:
            advice = " ".join(str(self.rule.__doc__).split())
            raise Breach(f"{self._explain(error).rstrip('.: ')}. {advice}") from error

    def problem(self) -> str | None:
        try:
            self()
        except Breach as breach:
            return str(breach)
        return None

    def _explain(self, error: Exception) -> str:
        if isinstance(error, Breach | InputError):
            return str(error)
        own = getattr(inspect.getmodule(self.subject.load()), "__file__", None)
        frames = [x for x in traceback.extract_tb(error.__traceback__) if x.filename == own]
        where = "".join(f" at {Path(x.filename).name}:{x.lineno}" for x in frames[-1:])
        return f"{type(error).__name__}{where}: {error}"


def checks(
    component: str | type, options: Mapping[str, Any] | None = None, space: str = "nb201"
) -> list[Check]:
    """List the checks that a component must pass.

    Args:
        component: A class, the name of an installed component, or the name of a package.
        options: The options to build the component with.
        space: The name of the space to try it on, unless it is a space itself.

    Returns:
        The checks. Calling one raises `Breach` if the component fails it.
    """
    if isinstance(component, str):
        entries = [each for each in installed().select(component) if each.kind in INTERFACES]
        found = [(each.kind, each.name, each.load) for each in entries]
    else:
        bases = getattr(component, "__mro__", ())
        kinds = [kind for kind, base in INTERFACES.items() if base in bases]
        found = [(kind, component.__name__, partial(_same, component)) for kind in kinds]
    if not found:
        names = ", ".join(f"hesm.{each.__name__}" for each in INTERFACES.values())
        raise InputError(f"{component!r} is a subclass of none of {names}.")
    subjects = [_subject(*each, options or {}, space) for each in found]
    return [Check(subject, rule) for subject in subjects for rule in _rules(subject.kind)]


def _subject(
    kind: str, name: str, load: Callable[[], Any], options: Mapping[str, Any], space: str
) -> Subject:
    """Wrong arguments are refused here, so that no check blames the component for them."""
    own = {key.removeprefix(f"{kind}."): value for key, value in options.items()}
    if own:
        load().Options.check(own, f"{name} {kind}")
    subject = Subject(kind, name, load, own, space)
    if kind != "space" and len(set(subject.samples(TRIALS))) == 1:
        raise InputError(f"The space {space!r} has one architecture until it is given options.")
    return subject


def _same(component: type) -> type:
    return component


def _rules(kind: str) -> list[Rule]:
    """Imported on demand, since a supernet's need torch."""
    names = ["common", kind, *["networks"] * (kind == "space")]
    modules = (import_module(f"hesm.testing.{name}") for name in names)
    return [rule for module in modules for rule in module.RULES]
