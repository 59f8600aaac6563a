"""One value for each of several named choices."""

import json
from typing import Any

import numpy as np
from numpy.random import Generator
from pydantic import Field

from hesm.core import Array, CategoricalSpace, InputError, Options, Picks

MAX_VALUES = 5000
NEARBY_SHARE = 0.5  # of a number's mutations, which go to a value near it


class ChoicesOptions(Options):
    values: dict[str, list[bool | int | float | str]] = Field(
        default_factory=dict, description="Each choice's values, from `choices=` or the table."
    )


class Choices(CategoricalSpace):
    """Independent choices. Where all of a choice's values are numbers, their order is used."""

    Options = ChoicesOptions
    options: ChoicesOptions

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._lists = list(self.options.values.values())
        self.sizes = [len(values) for values in self._lists]
        if sum(self.sizes) > MAX_VALUES:
            widest = max(self.options.values, key=lambda name: len(self.options.values[name]))
            raise InputError(
                f"The choices have {sum(self.sizes):,} values in all, over the limit of "
                f"{MAX_VALUES:,}. {widest!r} has the most: thin it out, or leave it out."
            )
        self._orders = {
            place: np.argsort(values).tolist()
            for place, values in enumerate(self._lists)
            if len(values) > 2 and all(type(value) in (int, float) for value in values)
        }
        self._ranks = {place: np.argsort(order).tolist() for place, order in self._orders.items()}
        self._starts = np.cumsum([0, *self.sizes]).tolist()
        alike: dict[str, list[range]] = {}
        for place, values in enumerate(self._lists):
            if place not in self._orders:
                alike.setdefault(repr(values), []).append(range(*self._starts[place : place + 2]))
        # The code's columns, for each list of values that several choices share.
        self._shared = [np.array(columns) for columns in alike.values() if len(columns) > 1]

    def another(self, place: int, pick: int, rng: Generator) -> int:
        if place in self._orders and rng.random() < NEARBY_SHARE:
            size = self.sizes[place]
            distance = 1 + int(rng.random() ** 3 * size / 4)
            rank = self._ranks[place][pick] + (distance if rng.random() < 0.5 else -distance)
            if 0 <= rank < size:
                return self._orders[place][rank]
        return super().another(place, pick, rng)

    def features(self, architecture: Picks) -> Array:
        """The code, each number's rank and its square, and how often a shared value is picked.

        A number's part of the code is a staircase, so that near values are near each other.
        """
        code, ranks = self.encode(architecture), []
        for place, by_pick in self._ranks.items():
            rank, start, size = by_pick[architecture[place]], self._starts[place], len(by_pick)
            code[start : start + size] = 0
            code[start : start + rank] = (2 / (size - 1)) ** 0.5
            ranks.append(rank / (size - 1))
        bends = [(2 * rank - 1) ** 2 for rank in ranks]
        counts = [code[columns].sum(axis=0) for columns in self._shared]
        return np.concatenate([code, ranks, bends, *counts], dtype=np.float32)

    def parse(self, text: str) -> Picks:
        try:
            chosen = json.loads(text)
            return tuple(
                list(map(repr, values)).index(repr(chosen[name]))
                for name, values in self.options.values.items()
            )
        except ValueError, KeyError, TypeError:
            raise InputError(f"{text!r} does not give each choice one of its values.") from None

    def format(self, architecture: Picks) -> str:
        return json.dumps(self.choices(architecture), ensure_ascii=False)

    def choices(self, architecture: Picks) -> dict[str, Any]:
        chosen = (values[pick] for values, pick in zip(self._lists, architecture, strict=True))
        return dict(zip(self.options.values, chosen, strict=True))
