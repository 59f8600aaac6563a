"""Measures by calling the user's own function."""

import json
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from itertools import islice
from typing import Any

import numpy as np
from numpy.random import Generator

from hesm.core import Architecture, CategoricalSpace, InputError, Picks, SearchSpace
from hesm.core.measuring import Measurer
from hesm.core.records import Outcome, Trial
from hesm.tables.table import shuffled

MOST_LISTED = 100_000  # in a space up to this size, a search finds the very last architecture
EXAMPLE = 'choices={"depth": [2, 4, 8], "op": ["conv", "sep"]}'


class Menu:
    """The user's choices. Their values may be any objects; the space knows only their labels."""

    def __init__(self, choices: Any) -> None:
        if not isinstance(choices, Mapping) or not choices:
            raise InputError(f"An objective needs a dict of choices, such as {EXAMPLE}.")
        self.values = {name: _listed(name, values) for name, values in choices.items()}

    @property
    def labels(self) -> dict[str, list[Any]]:
        return {str(name): list(map(_label, values)) for name, values in self.values.items()}

    @property
    def has_objects(self) -> bool:
        """Whether some value is more than its label."""
        return any(_label(x) is not x for values in self.values.values() for x in values)

    def read(self, text: str) -> dict[str, Any]:
        """The mapping that an architecture's text stands for."""
        pairs = zip(self.labels.values(), json.loads(text).values(), strict=True)
        return self.mapping(tuple(list(map(repr, labels)).index(repr(x)) for labels, x in pairs))

    def mapping(self, picks: Picks) -> dict[str, Any]:
        return {name: x[pick] for (name, x), pick in zip(self.values.items(), picks, strict=True)}


def _listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"The choice {name!r} must be a list of values, as in {EXAMPLE}.")
    # A set's order changes from one process to the next.
    ordered = sorted(values, key=repr) if isinstance(values, Set) else values
    distinct: dict[Any, Any] = {}
    for value in islice(ordered, MOST_LISTED):
        is_plain = isinstance(value, np.generic | int | float | str)
        distinct.setdefault(repr(_label(value)) if is_plain else id(value), value)
    if not distinct:
        raise InputError(f"The choice {name!r} has no values.")
    return list(distinct.values())


def _label(value: Any) -> bool | int | float | str:
    """A value as a config file can hold it."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
        return value
    return str(getattr(value, "__name__", value))


class ObjectiveMeasurer(Measurer):
    def __init__(
        self, objective: Callable[..., Any], menu: Menu, space: CategoricalSpace, minimize: bool
    ) -> None:
        self._objective = objective
        self._menu = menu
        self._everything = list(space.everything()) if math.prod(space.sizes) <= MOST_LISTED else []
        self.sign = -1 if minimize else 1

    def spares(self, space: SearchSpace[Any], rng: Generator) -> Iterator[Architecture]:
        return shuffled(self._everything, rng) if self._everything else super().spares(space, rng)

    def measure(self, trial: Trial, brief: None) -> Outcome:
        started = time.perf_counter()
        score = self._objective(self._menu.mapping(trial.architecture))
        if not hasattr(score, "__float__"):
            raise TypeError(f"the objective returned {score!r}, not a number")
        return Outcome(self.sign * float(score), time.perf_counter() - started)
