"""Measures by calling the user's own function."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from numpy.random import Generator

from hesm.core import Architecture, CategoricalSpace, SearchSpace
from hesm.core.measurer import Measurer
from hesm.core.records import Outcome, Trial
from hesm.measurers.choices import ChoiceValues
from hesm.measurers.tables.table import shuffled

MAX_LISTED = 100_000  # a space up to this size is listed whole, so that a search can exhaust it


class ObjectiveMeasurer(Measurer):
    def __init__(
        self,
        objective: Callable[..., Any],
        values: ChoiceValues,
        space: CategoricalSpace,
        minimize: bool,
    ) -> None:
        self._objective = objective
        self._values = values
        self._everything = list(space.everything()) if math.prod(space.sizes) <= MAX_LISTED else []
        self.sign = -1 if minimize else 1

    def fallback_candidates(
        self, space: SearchSpace[Any], rng: Generator
    ) -> Iterator[Architecture]:
        return (
            shuffled(self._everything, rng)
            if self._everything
            else super().fallback_candidates(space, rng)
        )

    def measure(self, trial: Trial, job: None) -> Outcome:
        started = time.perf_counter()
        score = self._objective(self._values.mapping(trial.architecture))
        if not hasattr(score, "__float__"):
            raise TypeError(f"the objective returned {score!r}, not a number")
        return Outcome(self.sign * float(score), time.perf_counter() - started)
