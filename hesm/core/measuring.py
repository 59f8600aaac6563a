"""Where scores come from, and where the work of getting them runs."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from typing import Any, Protocol

from numpy.random import Generator

from hesm.core.interfaces import SearchSpace
from hesm.core.records import Architecture, Level, Measurement, Outcome, Trial, Weights

SPARE_DRAWS = 200


class Measurer(ABC):
    """Answers (architecture, level, seed) with a score, a cost and other metrics.

    Only `measure` goes through the executor. The loop calls the rest itself, in trial order.
    """

    preparation: Level | None = None
    levels: Sequence[Level] = (Level("search"),)
    sign = 1  # -1 if the user's scores were negated to make higher better; the journal has theirs

    def prepare(self, seed: int, allowance: float | None) -> None:  # noqa: B027
        """Do the work that `preparation` announces, before the first trial."""

    def admits(self, architecture: Architecture) -> bool:
        """Whether a candidate is within the run's limits. It is asked often, so must be quick."""
        return True

    def confirms(self, architecture: Architecture) -> bool:
        """A slower check of the limits, made only just before a candidate would be measured."""
        return True

    def spares(self, space: SearchSpace[Any], rng: Generator) -> Iterator[Architecture]:
        """Candidates to fill a generation with. The search ends when none of them is new."""
        return (space.sample(rng) for _ in range(SPARE_DRAWS))

    def starting_weights(self, trial: Trial) -> Weights | None:
        return None

    @abstractmethod
    def measure(self, trial: Trial, weights: Weights | None) -> Outcome: ...

    def absorb(self, measurement: Measurement, weights: Weights | None) -> None:  # noqa: B027
        """Learn from a successful trial."""


class Executor(Protocol):
    """Runs `attempt` somewhere, with up to `width` trials in flight."""

    width: int

    def submit(self, trial: Trial, weights: Weights | None) -> Future[Outcome]: ...


class InProcess:
    """The executor that measures at once, in the caller's process."""

    width = 1

    def __init__(self, measurer: Measurer) -> None:
        self._measurer = measurer

    def submit(self, trial: Trial, weights: Weights | None) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        future.set_result(attempt(self._measurer, trial, weights))
        return future


def attempt(measurer: Measurer, trial: Trial, weights: Weights | None) -> Outcome:
    """Measure a trial. An exception or a score that is not finite fails this trial alone."""
    started = time.perf_counter()
    try:
        outcome = measurer.measure(trial, weights)
        if not math.isfinite(outcome.score):
            raise ValueError(f"the score is {outcome.score}")
    except Exception as error:
        seconds = time.perf_counter() - started
        return Outcome(math.nan, seconds, error=f"{type(error).__name__}: {error}")
    return outcome
