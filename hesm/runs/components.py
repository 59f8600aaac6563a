"""Builds a search's components from their names, or takes them as Python objects."""

import copy
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hesm.core import Array, InputError, SearchSpace, Surrogate
from hesm.core.interfaces import INTERFACES
from hesm.core.loop import Method
from hesm.core.options import Component
from hesm.core.registry import installed
from hesm.runs.config import DEFAULT_NAMES, Config

OBJECT_KINDS = ("surrogate", "evaluator", "optimizer")  # that users may give as Python objects
LONGEST_SOURCE = 24


def is_name(argument: Any) -> bool:
    """Whether a config file could hold this argument, unlike a Python object."""
    return isinstance(argument, str | os.PathLike | None)


class Regressor(Surrogate):
    """Any scikit-learn regressor as a surrogate."""

    input = "features"

    def __init__(self, estimator: Any) -> None:
        super().__init__()
        self._template = estimator

    def fit(self, inputs: Array, scores: Array, seed: int) -> None:
        from sklearn.base import clone

        estimator = clone(self._template, safe=False)
        settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
        for name, value in settings.items():
            if name.endswith("random_state") and value is None:
                estimator.set_params(**{name: seed})
        estimator.fit(inputs, scores)
        self._estimator = estimator

    def predict(self, inputs: Array) -> Array:
        return self._estimator.predict(inputs)


class Components:
    """Builds components, and remembers their names and options for the config file."""

    def __init__(self, config: Config, objects: Mapping[str, Any]) -> None:
        self._config = config
        self._objects = objects
        self.sections: dict[str, dict[str, Any]] = {}
        self.unnamed: list[str] = []  # the kinds that a config file cannot build again

    def build(self, kind: str, default: str | None = None, **fixed: Any) -> Any:
        if kind in self._objects:
            component, name = _adopt(kind, self._objects[kind])
            self.unnamed += [kind] * (name not in installed().names(kind))
        else:
            component = self._config.build(kind, default, **fixed)
            name, _ = self._config.choice(kind, default)
        self.sections[kind] = {"name": name, **component.options.model_dump(mode="json")}
        return component

    def space(self, default: str | None = None, **options: Any) -> Any:
        return self.build("space", default, **options)

    def method(self, space: SearchSpace[Any]) -> Method:
        return Method(space, *map(self.build, ("optimizer", "evaluator", "surrogate")))

    def label(self, source: str, seed: int) -> str:
        """A name for the run. What most often differs between runs comes first."""
        surrogate, evaluator, optimizer = (self.sections[kind]["name"] for kind in OBJECT_KINDS)
        names = [surrogate] * (evaluator != "precise") + [evaluator]
        names += [optimizer] * (optimizer != DEFAULT_NAMES["optimizer"])
        return run_name(*names, source=source, seed=seed)


def run_name(*words: str, source: str, seed: int) -> str:
    """It has only characters that suit a folder's name."""
    parts = [*words, f"seed{seed}", Path(source).stem[:LONGEST_SOURCE]]
    return "-".join(re.findall(r"\w+", " ".join(parts)))


def _adopt(kind: str, given: Any) -> tuple[Component, str]:
    name = type(given).__name__
    if isinstance(given, INTERFACES[kind]):
        target = f"{type(given).__module__}:{name}"
        known = [entry.name for entry in installed().entries if entry.target == target]
        # A copy, so that a second search with the same object starts afresh.
        return copy.deepcopy(given), known[0] if known else name
    is_regressor = hasattr(given, "fit") and hasattr(given, "predict")
    if kind == "surrogate" and is_regressor and not isinstance(given, type):
        return Regressor(given), name
    also = f", or an instance of hesm.{INTERFACES[kind].__name__}" if kind in OBJECT_KINDS else ""
    raise InputError(
        f"The {kind} cannot be {given!r}. Give one of {', '.join(installed().names(kind))}{also}."
    )
