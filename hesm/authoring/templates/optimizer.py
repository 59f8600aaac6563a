from collections.abc import Sequence
from typing import Any

from numpy.random import Generator
from pydantic import Field

from hesm.core import Architecture, Optimizer, Options, Score, SearchSpace


class ExampleOptions(Options):
    steps: int = Field(2, ge=1, description="Most mutations from the leader to a candidate.")


class Example(Optimizer):
    """Climbs a hill: every candidate is near the best architecture that has been measured."""

    Options = ExampleOptions
    _leader: Score | None = None

    def ask(self, space: SearchSpace[Any], count: int, rng: Generator) -> list[Architecture]:
        return [self._propose(space, rng) for _ in range(count)]

    def tell(self, scores: Sequence[Score]) -> None:
        for each in scores:
            if each.measured and (self._leader is None or each.score > self._leader.score):
                self._leader = each

    def _propose(self, space: SearchSpace[Any], rng: Generator) -> Architecture:
        if self._leader is None:
            return space.sample(rng)
        architecture = self._leader.architecture
        for _ in range(1 + rng.integers(self.options.steps)):
            architecture = space.mutate(architecture, rng)
        return architecture
