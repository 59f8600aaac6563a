"""What a search knows so far."""

import math
from collections import deque
from collections.abc import Hashable
from typing import Any

from hesm.core.records import Architecture, Budget, Measurement, Trial
from hesm.core.space import SearchSpace


class History:
    """The loop writes this; evaluators read it."""

    def __init__(self, space: SearchSpace[Any], budget: Budget, levels: int = 1) -> None:
        self.space = space
        self.budget = budget
        self.levels = levels  # how many an evaluator may request; a higher one trains for longer
        self.pending: deque[Trial] = deque()  # submitted, but without a result yet
        self.generation = 0  # 0 is the initial population
        self.measurements: list[Measurement] = []
        self._levels_tried: dict[Hashable, set[int]] = {}

    @property
    def trials_left(self) -> float:
        """How many more distinct architectures may be measured."""
        return (self.budget.trials or math.inf) - len(self._levels_tried)

    @property
    def expected_trials(self) -> int | None:
        """About how many distinct architectures the whole search will measure, if that is known."""
        return min(filter(None, (self.budget.trials, self.budget.expected_trials)), default=None)

    def levels_tried(self, architecture: Architecture) -> set[int]:
        """Where this architecture or an equivalent one is measured, failed or in flight."""
        return self._levels_tried.get(self.space.canonical(architecture), set())

    def mark_tried(self, architecture: Architecture, level: int) -> None:
        self._levels_tried.setdefault(self.space.canonical(architecture), set()).add(level)

    def results(self, level: int = 0) -> list[Measurement]:
        """The measurements at a level, in order, failures included."""
        return [each for each in self.measurements if each.level == level]

    def scored(self, level: int = 0) -> list[Measurement]:
        """The successful measurements at a level, in order."""
        return [each for each in self.results(level) if each.ok]

    def leaders(self) -> list[Measurement]:
        """The successful measurements at the highest level that has any, best first."""
        top = max((each.level for each in self.measurements if each.ok), default=0)
        return sorted(self.scored(top), key=lambda each: each.merit, reverse=True)

    def ranking(self, below: int) -> list[Measurement]:
        """Each architecture's measurement at its highest level under `below`, best first."""
        done = (each for each in self.measurements if each.ok and each.level < below)
        highest = {each.architecture: each for each in sorted(done, key=lambda each: each.level)}
        return sorted(highest.values(), key=lambda each: each.merit, reverse=True)
