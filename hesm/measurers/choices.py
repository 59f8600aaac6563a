"""The `choices` that a user gives in Python."""

import json
import math
from collections.abc import Iterable, Mapping, Set
from itertools import islice
from typing import Any

import numpy as np

from hesm.core import InputError, Picks

CHOICES = "choices"  # the name of the space that searches them
MAX_VALUES = 100_000  # are read from one choice, in case it is an endless iterator
PLAIN = (bool, int, float, str)
EXAMPLE = 'choices={"depth": [2, 4, 8], "op": ["conv", "sep"]}'


class ChoiceValues:
    """The user's choices. Their values may be any objects; the space knows only their labels."""

    def __init__(self, choices: Any) -> None:
        if not isinstance(choices, Mapping) or not choices:
            raise InputError(f"The choices must be a dict of lists, such as {EXAMPLE}.")
        self.values = {name: _listed(name, values) for name, values in choices.items()}
        if len(set(map(str, choices))) < len(choices):
            raise InputError(f"Two of the choices {list(choices)} print alike. Rename one.")

    @property
    def labels(self) -> dict[str, list[Any]]:
        return {str(name): _labels(values) for name, values in self.values.items()}

    @property
    def has_objects(self) -> bool:
        """Whether any value is an object that a config file cannot hold."""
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
    for value in islice(ordered, MAX_VALUES):
        plain = value.item() if isinstance(value, np.generic) else value
        distinct.setdefault(repr(plain) if type(plain) in PLAIN else id(value), value)
    if not distinct:
        raise InputError(f"The choice {name!r} has no values.")
    return list(distinct.values())


def _labels(values: list[Any]) -> list[Any]:
    """Objects that print alike, such as two lambdas, are told apart by their place in the list."""
    labels = list(map(_label, values))
    taken = {repr(x) for x, value in zip(labels, values, strict=True) if x is value}
    for place, value in enumerate(values):
        while labels[place] is not value and repr(labels[place]) in taken:
            labels[place] = f"{labels[place]} #{place + 1}"
        taken.add(repr(labels[place]))
    return labels


def _label(value: Any) -> bool | int | float | str:
    """A value as a config file can hold it."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
        return value
    return str(getattr(value, "__name__", value))
