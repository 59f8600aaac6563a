"""The two methods that any NAS result is held against."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from numpy.random import Generator
from pydantic import Field

from hesm.core import Architecture, Optimizer, Options, Score, SearchSpace


class RandomSearch(Optimizer):
    """Draws every candidate at random."""

    def ask(self, space: SearchSpace[Any], count: int, rng: Generator) -> list[Architecture]:
        return [space.sample(rng) for _ in range(count)]

    def tell(self, scores: Sequence[Score]) -> None:
        pass


class RegularizedOptions(Options):
    population: int = Field(10, ge=1, description="How many of the latest measured stay alive.")
    tournament: int = Field(3, ge=1, description="How many of them compete to be a parent.")


class RegularizedEvolution(Optimizer):
    """Mutates the winner of a small tournament; the oldest die (Real et al., AAAI 2019)."""

    Options = RegularizedOptions
    options: RegularizedOptions

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._alive: deque[Score] = deque(maxlen=self.options.population)

    def ask(self, space: SearchSpace[Any], count: int, rng: Generator) -> list[Architecture]:
        if not self._alive:
            return [space.sample(rng) for _ in range(count)]
        tournaments = rng.integers(len(self._alive), size=(count, self.options.tournament))
        parents = (
            max((self._alive[x] for x in each), key=lambda x: x.score) for each in tournaments
        )
        return [space.mutate(parent.architecture, rng) for parent in parents]

    def tell(self, scores: Sequence[Score]) -> None:
        self._alive.extend(each for each in scores if each.measured)
