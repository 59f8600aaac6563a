"""Algorithm 1's evolution."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from hesm.core import Architecture, Optimizer, Options, Score, SearchSpace


class RouletteOptions(Options):
    population: int = Field(10, ge=1, description="Offspring kept as parents: the best scored.")
    elite: int = Field(8, ge=1, description="Size M of the archive of the best measured.")
    crossover: float = Field(
        0.4, ge=0, le=1, description="Share of offspring made by crossover; the rest are mutants."
    )
    immigrants: float = Field(
        0.1, ge=0, le=1, description="Share of candidates that are drawn at random, not bred."
    )
    wheel: Literal["rank", "score"] = Field(
        "rank", description="What a parent's slice of the wheel is proportional to."
    )


class Roulette(Optimizer):
    """Breeds from one parent of the population and one of the elite archive."""

    Options = RouletteOptions
    options: RouletteOptions

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._population: list[Score] = []
        self._archive: list[Score] = []

    def ask(self, space: SearchSpace[Any], count: int, rng: Generator) -> list[Architecture]:
        drawn = int(rng.binomial(count, self.options.immigrants)) if self._archive else count
        immigrants = [space.sample(rng) for _ in range(drawn)]
        return self._breed(space, count - drawn, rng) + immigrants if self._archive else immigrants

    def _breed(self, space: SearchSpace[Any], count: int, rng: Generator) -> list[Architecture]:
        commoners = self._spin(self._population, count, rng)
        elites = self._spin(self._archive, count, rng)
        return [
            space.cross(*parents, rng)
            if rng.random() < self.options.crossover
            else space.mutate(parents[rng.random() < 0.5], rng)
            for parents in zip(commoners, elites, strict=True)
        ]

    def tell(self, scores: Sequence[Score]) -> None:
        self._population = _best(scores, self.options.population) or self._population
        measured = [each for each in scores if each.measured]
        self._archive = _best([*self._archive, *measured], self.options.elite)

    def _spin(self, best_first: list[Score], count: int, rng: Generator) -> list[Architecture]:
        slices = np.array([each.score for each in best_first])
        # Scores that are not all positive cannot be slices.
        if self.options.wheel == "rank" or slices.min() <= 0:
            slices = np.arange(len(best_first), 0.0, -1)
        picks = rng.choice(len(best_first), size=count, p=slices / slices.sum())
        return [best_first[pick].architecture for pick in picks]


def _best(scores: Sequence[Score], count: int) -> list[Score]:
    return sorted(scores, key=lambda each: -each.score)[:count]
