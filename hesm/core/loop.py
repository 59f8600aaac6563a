"""The one search loop: prepare, evolve generations, then let the finalists meet."""

import time
from collections import deque
from collections.abc import Hashable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from hesm.core.errors import SearchError
from hesm.core.history import History
from hesm.core.interfaces import Evaluator, Optimizer, SearchSpace, Surrogate
from hesm.core.journal import Journal
from hesm.core.measuring import Executor, Measurer
from hesm.core.predictor import Predictor
from hesm.core.records import (
    Architecture,
    Budget,
    Level,
    Measurement,
    Outcome,
    Prediction,
    Request,
    Score,
    Trial,
)
from hesm.core.seeds import derive_rng, derive_seed

OPTIMIZER_ROUNDS = 3  # of asking for new candidates, before spares fill the gap
HOPELESS_FAILURES = 10  # without one success
HOPELESS_REJECTIONS = 200  # in a row


@dataclass(frozen=True)
class Method:
    """The components that make up a way of searching."""

    space: SearchSpace[Any]
    optimizer: Optimizer
    evaluator: Evaluator
    surrogate: Surrogate


class Search:
    def __init__(
        self,
        method: Method,
        measurer: Measurer,
        executor: Executor,
        journal: Journal,
        budget: Budget,
        seed: int,
    ) -> None:
        self._method = method
        self._measurer = measurer
        self._executor = executor
        self._journal = journal
        self._budget = budget
        self._seed = seed
        self._history = History(method.space, budget)
        self._predictor = Predictor(method.surrogate, method.space, seed)
        self._in_flight: deque[tuple[Trial, Future[Outcome]]] = deque()
        self._closed: set[Hashable] = set()  # tried or rejected
        self._rejections_in_a_row = 0
        self._last_trial_seconds = 0.0
        self._share_done = 0.0

    def run(self) -> Measurement:
        """Search, and return the winner's measurement."""
        levels = self._measurer.levels
        if preparation := self._measurer.preparation:
            allowance = self._begin(preparation.name, preparation.share, count=1)
            self._measurer.prepare(derive_seed(self._seed, "preparation"), allowance)
        self._evolve(self._begin("search", sum(x.share for x in levels if not x.finalists)))
        if not self._history.leaders():
            raise self._failure()
        for number, level in enumerate(levels):
            if level.finalists:
                self._hold_final(number, level)
        return self._history.leaders()[0]

    def _begin(self, phase: str, share: float, count: int | None = None) -> float | None:
        """Start a phase of `count` trainings, and return its part of the seconds that are left."""
        stages = [self._measurer.preparation, *self._measurer.levels]
        total = sum(stage.share for stage in stages if stage)
        share_left = total - self._share_done
        self._journal.write(
            "phase",
            name=phase,
            count=count,
            share=share / total,
            share_done=self._share_done / total,
        )
        self._share_done += share
        if self._budget.deadline is None:
            return None
        return max(self._budget.deadline - time.monotonic(), 0.0) * share / share_left

    def _evolve(self, allowance: float | None) -> None:
        history, last = self._history, self._budget.generations
        end = None if allowance is None else time.monotonic() + allowance
        while history.trials_left and self._has_time(end):
            candidates = self._propose(self._method.evaluator.demand(history))
            if not candidates:
                break
            self._run_generation(candidates, end)
            if history.generation == last or self._rejections_in_a_row >= HOPELESS_REJECTIONS:
                break
            history.generation += 1
        self._settle(leave=0)

    def _has_time(self, end: float | None) -> bool:
        """Whether a trial as long as the last one would end nearer to `end` than stopping now."""
        if end is None or not self._history.measurements:
            return True
        return time.monotonic() + self._last_trial_seconds / 2 < end

    def _propose(self, count: int) -> list[Architecture]:
        """Up to `count` distinct candidates that are untried and within the limits."""
        space = self._method.space
        rng = derive_rng(self._seed, "generation", self._history.generation)
        fresh: dict[Hashable, Architecture] = {}

        def offer(candidates: Iterable[Architecture]) -> None:
            for candidate in candidates:
                key = space.canonical(candidate)
                is_new = not (key in fresh or key in self._closed)
                if is_new and self._measurer.admits(candidate):
                    fresh[key] = candidate
                if len(fresh) == count:
                    return

        for _ in range(OPTIMIZER_ROUNDS):
            if len(fresh) < count:
                offer(self._method.optimizer.ask(space, count - len(fresh), rng))
        if len(fresh) < count:
            offer(self._measurer.spares(space, rng))
        return list(fresh.values())

    def _run_generation(self, candidates: list[Architecture], end: float | None) -> None:
        history = self._history
        known, surrogate_seconds = len(history.measurements), self._predictor.seconds
        predictions: list[Score] = []
        for decision in self._method.evaluator.evaluate(candidates, history, self._predictor):
            if isinstance(decision, Prediction):
                predictions.append(decision)
            elif self._is_affordable(decision, end) and self._is_within_limits(decision):
                self._submit(decision, None if end is None else max(end - time.monotonic(), 0.0))
        measurements = [each for each in history.measurements[known:] if each.ok]
        self._method.optimizer.tell([*measurements, *predictions])
        self._journal.write(
            "generation",
            generation=history.generation,
            predicted=len(predictions),
            surrogate_seconds=self._predictor.seconds - surrogate_seconds,
        )

    def _is_affordable(self, request: Request, end: float | None) -> bool:
        tried = self._history.levels_tried(request.architecture)
        in_budget = bool(tried or self._history.trials_left)
        return request.level not in tried and in_budget and self._has_time(end)

    def _is_within_limits(self, request: Request) -> bool:
        space, architecture = self._method.space, request.architecture
        if self._measurer.admits(architecture) and self._measurer.confirms(architecture):
            self._rejections_in_a_row = 0
            return True
        self._rejections_in_a_row += 1
        self._closed.add(space.canonical(architecture))
        self._journal.write("rejection", architecture=space.format(architecture))
        return False

    def _hold_final(self, number: int, level: Level) -> None:
        finalists = self._history.leaders()[: level.finalists]
        allowance = self._begin(level.name, level.share, len(finalists))
        each = None if allowance is None else allowance / len(finalists)
        # One seed for all, so that they see the same batches.
        seed = derive_seed(self._seed, "final", number)
        for finalist in finalists:
            self._submit(Request(finalist.architecture, number), each, seed)
        self._settle(leave=0)

    def _submit(self, request: Request, allowance: float | None, seed: int | None = None) -> None:
        number = len(self._history.measurements) + len(self._in_flight)
        trial = Trial(
            number=number,
            generation=self._history.generation,
            architecture=request.architecture,
            level=request.level,
            predicted=request.predicted,
            seed=derive_seed(self._seed, "trial", number) if seed is None else seed,
            allowance=allowance,
        )
        self._history.mark_tried(trial.architecture, trial.level)
        self._closed.add(self._method.space.canonical(trial.architecture))
        started = time.monotonic()
        future = self._executor.submit(trial, self._measurer.starting_weights(trial))
        self._in_flight.append((trial, future))
        self._settle(leave=self._executor.width - 1)
        self._last_trial_seconds = time.monotonic() - started

    def _settle(self, leave: int) -> None:
        """Take results in trial order, never arrival order, until only `leave` are in flight."""
        while len(self._in_flight) > leave:
            trial, future = self._in_flight.popleft()
            outcome = future.result()
            measurement = Measurement.of(trial, outcome)
            if measurement.ok:
                self._measurer.absorb(measurement, outcome.weights)
            self._history.measurements.append(measurement)
            text = self._method.space.format(trial.architecture)
            self._journal.write(
                "measurement",
                **measurement.as_event(text, self._measurer.sign),
                final=bool(self._measurer.levels[trial.level].finalists),
            )
            if trial.number + 1 == HOPELESS_FAILURES and not self._history.leaders():
                raise self._failure()

    def _failure(self) -> SearchError:
        done = self._history.measurements
        if not done:
            return SearchError("No architecture was measured: none proposed is within the limits.")
        return SearchError(f"All {len(done)} trials failed. The first error: {done[0].error}")
