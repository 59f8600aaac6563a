"""Where scores come from, and where the work of getting them runs."""

import itertools
import math
import signal
import threading
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Protocol

from numpy.random import Generator

from hesm.core.errors import StorageError
from hesm.core.records import Architecture, Costs, Level, Measurement, Outcome, Trial, Weights
from hesm.core.space import SearchSpace

FALLBACK_DRAWS = 200
# A timeout is counted in ticks, so that a laptop that sleeps for hours loses only one of them.
ALARM_TICKS = 4


class Worker(Protocol):
    """What an executor sends to other processes: a measurer, or the part of it that measures."""

    def measure(self, trial: Trial, job: Any) -> Outcome: ...


class Measurer(ABC):
    """The source of a search's scores: training on images, a table, or the user's function.

    Only `measure` goes through the executor. The loop calls the rest itself, in trial order.
    """

    preparation: Level | None = None  # work that comes before the search, such as a supernet's
    levels: Sequence[Level] = (Level("search"),)
    sign = 1  # -1 if the user minimises; the loop then sees their scores negated

    def prepare(self, seed: int, allowance: float | None) -> None:  # noqa: B027
        """Forget any earlier search, and do the `preparation` within `allowance` seconds."""

    def estimate_costs(self, architecture: Architecture) -> Costs:
        return {}

    def may_fit_limits(self, architecture: Architecture) -> bool:
        """A quick check of the run's limits, which is made for every candidate."""
        return True

    def fits_limits(self, architecture: Architecture) -> bool:
        """The exact check, which is made just before a candidate would be measured."""
        return True

    def fallback_candidates(
        self, space: SearchSpace[Any], rng: Generator
    ) -> Iterator[Architecture]:
        """Used when the optimizer proposes too few. The search ends if none of them is new."""
        return (space.sample(rng) for _ in range(FALLBACK_DRAWS))

    def shortlist(
        self, level: int, leaders: list[Architecture], seconds: float | None
    ) -> list[Architecture]:
        """Those of the `leaders` that a final of this many `seconds` has time for."""
        return leaders

    def job(self, trial: Trial) -> Any:  # noqa: B027
        """What `measure` needs to know of the search so far, such as weights to start from."""

    @abstractmethod
    def measure(self, trial: Trial, job: Any) -> Outcome: ...

    def record(self, measurement: Measurement, weights: Weights | None) -> None:  # noqa: B027
        """Take note of a successful trial. One that is replayed on resuming has no weights."""


class Executor(Protocol):
    """Runs trials, here or in other processes."""

    workers: int
    width: int  # the most trials that may be running or queued at once

    def submit(self, trial: Trial, job: Any) -> Future[Outcome]: ...


class InProcess:
    """The executor that measures at once, in the caller's process."""

    workers = width = 1

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def submit(self, trial: Trial, job: Any) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        future.set_result(attempt(self._worker, trial, job))
        return future


class Hung(BaseException):
    """A trial has timed out. It is no `Exception`, so that a user's handlers let it through."""


def attempt(worker: Worker, trial: Trial, job: Any) -> Outcome:
    """Measure a trial. An exception, a hang or a score that is not finite fails it alone."""
    started = time.perf_counter()
    try:
        with _alarm(trial.limit):
            outcome = worker.measure(trial, job)
        if not math.isfinite(outcome.score):
            raise ValueError(f"the score is {outcome.score}")
    except (Exception, Hung, SystemExit) as error:
        if isinstance(error, SystemExit) and _is_from_a_signal(error):
            raise
        return failure(error, time.perf_counter() - started)
    return outcome


def _is_from_a_signal(error: BaseException) -> bool:
    """As when a cluster ends a job, and the user's handler calls `sys.exit`."""
    handlers = {getattr(signal.getsignal(each), "__code__", None) for each in signal.Signals}
    return any(frame.f_code in handlers for frame, _ in traceback.walk_tb(error.__traceback__))


def failure(error: BaseException, seconds: float = 0.0) -> Outcome:
    """The outcome of a trial that raised `error`. A full disk stops the whole run instead."""
    if isinstance(error, StorageError):
        raise error
    return Outcome(math.nan, seconds, error=f"{type(error).__name__}: {error}")


@contextmanager
def _alarm(seconds: float | None) -> Iterator[None]:
    is_possible = (
        hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    )
    # A process has one timer, and the user's program may be using it.
    if not (seconds and is_possible) or any(signal.getitimer(signal.ITIMER_REAL)):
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
