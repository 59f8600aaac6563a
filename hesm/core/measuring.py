"""Where scores come from, and where the work of getting them runs."""

import itertools
import math
import signal
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Protocol

from numpy.random import Generator

from hesm.core.errors import StorageError
from hesm.core.interfaces import SearchSpace
from hesm.core.records import Architecture, Level, Measurement, Outcome, Trial, Weights

SPARE_DRAWS = 200
ALARM_TICKS = 4  # so that a process that is suspended for hours loses only one


class Worker(Protocol):
    """The part of a measurer that an executor may send to other processes."""

    def measure(self, trial: Trial, brief: Any) -> Outcome: ...


class Measurer(ABC):
    """Answers (architecture, level, seed) with a score, a cost and other metrics.

    Only `measure` goes through the executor. The loop calls the rest itself, in trial order.
    """

    preparation: Level | None = None
    levels: Sequence[Level] = (Level("search"),)
    sign = 1  # -1 if the user's scores were negated to make higher better; the journal has theirs

    def prepare(self, seed: int, allowance: float | None) -> None:  # noqa: B027
        """Start afresh, and do any work that `preparation` announces."""

    def admits(self, architecture: Architecture) -> bool:
        """Whether a candidate is within the run's limits. It is asked often, so must be quick."""
        return True

    def confirms(self, architecture: Architecture) -> bool:
        """A slower check of the limits, made only just before a candidate would be measured."""
        return True

    def spares(self, space: SearchSpace[Any], rng: Generator) -> Iterator[Architecture]:
        """Candidates to fill a generation with. The search ends when none of them is new."""
        return (space.sample(rng) for _ in range(SPARE_DRAWS))

    def brief(self, trial: Trial) -> Any:  # noqa: B027
        """What `measure` needs to know of the search so far, such as weights to start from."""

    def worker(self) -> Worker:
        return self

    @abstractmethod
    def measure(self, trial: Trial, brief: Any) -> Outcome: ...

    def absorb(self, measurement: Measurement, weights: Weights | None) -> None:  # noqa: B027
        """Learn from a successful trial. One from before a resume comes without weights."""


class Executor(Protocol):
    """Runs `attempt` on so many `workers`, with up to `width` trials in flight or waiting."""

    workers: int
    width: int

    def submit(self, trial: Trial, brief: Any) -> Future[Outcome]: ...


class InProcess:
    """The executor that measures at once, in the caller's process."""

    workers = width = 1

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def submit(self, trial: Trial, brief: Any) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        future.set_result(attempt(self._worker, trial, brief))
        return future


class Hung(BaseException):
    """Not an `Exception`, so that a user's own handlers let it through."""


def attempt(worker: Worker, trial: Trial, brief: Any) -> Outcome:
    """Measure a trial. An exception, a hang or a score that is not finite fails it alone."""
    started = time.perf_counter()
    try:
        with _alarm(trial.limit):
            outcome = worker.measure(trial, brief)
        if not math.isfinite(outcome.score):
            raise ValueError(f"the score is {outcome.score}")
    except StorageError:
        raise
    except (Exception, Hung) as error:
        seconds = time.perf_counter() - started
        return Outcome(math.nan, seconds, error=f"{type(error).__name__}: {error}")
    return outcome


@contextmanager
def _alarm(seconds: float | None) -> Iterator[None]:
    is_possible = (
        hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    )
    if not (seconds and is_possible) or any(signal.getitimer(signal.ITIMER_REAL)):  # the caller's
        yield
        return

    ticks = itertools.count(1)

    def ring(*_: object) -> None:
        if next(ticks) >= ALARM_TICKS:
            raise Hung(f"no answer in {seconds:,.4g} s; --trial-timeout sets the limit")

    previous = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds / ALARM_TICKS, seconds / ALARM_TICKS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
