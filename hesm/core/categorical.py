"""What spaces share whose architectures are one pick from each of several lists."""

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np
from numpy.random import Generator

from hesm.core.records import Array
from hesm.core.space import SearchSpace

type Picks = tuple[int, ...]


class CategoricalSpace(SearchSpace[Picks]):
    """A subclass sets `sizes`, the length of each list, and gives the text form."""

    sizes: Sequence[int]

    def sample(self, rng: Generator) -> Picks:
        draws = rng.random(len(self.sizes)).tolist()
        return tuple([int(draw * size) for draw, size in zip(draws, self.sizes, strict=True)])

    def mutate(self, architecture: Picks, rng: Generator) -> Picks:
        places = [place for place, size in enumerate(self.sizes) if size > 1]
        if not places:
            return architecture
        place = places[int(rng.random() * len(places))]
        pick = self.another(place, architecture[place], rng)
        return (*architecture[:place], pick, *architecture[place + 1 :])

    def another(self, place: int, pick: int, rng: Generator) -> int:
        """What a mutation puts in place of `pick`."""
        size = self.sizes[place]
        return (pick + 1 + int(rng.random() * (size - 1))) % size

    def cross(self, first: Picks, second: Picks, rng: Generator) -> Picks:
        draws = rng.random(len(first)).tolist()
        return tuple([a if x < 0.5 else b for a, b, x in zip(first, second, draws, strict=True)])

    def encode(self, architecture: Picks) -> Array:
        code, start = np.zeros(sum(self.sizes), np.float32), 0
        for pick, size in zip(architecture, self.sizes, strict=True):
            code[start + pick] = 1
            start += size
        return code

    def choices(self, architecture: Picks) -> Mapping[str, Hashable]:
        return {f"choice {place}": str(pick) for place, pick in enumerate(architecture)}

    def everything(self) -> Iterator[Picks]:
        return itertools.product(*map(range, self.sizes))
