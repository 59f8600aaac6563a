"""One value for each of several named choices."""

import json
from typing import Any

import numpy as np
from numpy.random import Generator
from pydantic import Field

from hesm.core import Array, CategoricalSpace, InputError, Options, Picks

MOST_VALUES = 5000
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
        if sum(self.sizes) > MOST_VALUES:
            widest = max(self.options.values, key=lambda name: len(self.options.values[name]))
            raise InputError(
                f"The choices have {sum(self.sizes):,} values in all, over the limit of "
                f"{MOST_VALUES:,}. {widest!r} has the most: thin it out, or leave it out."
            )
        self._orders = {
            place: np.argsort(values).tolist()
            for place, values in enumerate(self._lists)
            if len(values) > 2 and all(type(value) in (int, float) for value in values)
        }
        self._ranks = {place: np.argsort(order).tolist() for place, order in self._orders.items()}

    def another(self, place: int, pick: int, rng: Generator) -> int:
        if place in self._orders and rng.random() < NEARBY_SHARE:
            size = self.sizes[place]
            distance = 1 + int(rng.random() ** 3 * size / 4)
            rank = self._ranks[place][pick] + (distance if rng.random() < 0.5 else -distance)
            if 0 <= rank < size:
                return self._orders[place][rank]
        return super().another(place, pick, rng)

    def features(self, architecture: Picks) -> Array:
        """The one-hot code, each number's rank from 0 to 1, and its square from the middle."""
        ranks = [ranks[architecture[at]] / (len(ranks) - 1) for at, ranks in self._ranks.items()]
        bends = [(2 * rank - 1) ** 2 for rank in ranks]
        return np.concatenate([self.encode(architecture), ranks, bends], dtype=np.float32)

    def parse(self, text: str) -> Picks:
        try:
            chosen = json.loads(text)
            return tuple(
                list(map(repr, values)).index(repr(chosen[name]))
                for name, values in self.options.values.items()
            )
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{text!r} does not give each choice one of its values.") from None

    def format(self, architecture: Picks) -> str:
        chosen = (values[pick] for values, pick in zip(self._lists, architecture, strict=True))
        return json.dumps(dict(zip(self.options.values, chosen, strict=True)), ensure_ascii=False)
