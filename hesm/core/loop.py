"""The one search loop: prepare, evolve generations, then let the finalists meet."""

import copy
import math
from collections import deque
from collections.abc import Hashable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from hesm.core.errors import SearchError
from hesm.core.history import History
from hesm.core.interfaces import Evaluator, Optimizer
from hesm.core.journal import Journal, select
from hesm.core.measurer import Executor, InProcess, Measurer, failure
from hesm.core.pacing import Pacer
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
from hesm.core.replay import Diverged, Replay
from hesm.core.seeds import derive_rng, derive_seed
from hesm.core.space import SearchSpace
from hesm.core.surrogate import Surrogate

OPTIMIZER_ROUNDS = 3  # times that the optimizer is asked, before fallback candidates fill the gap
MAX_INITIAL_FAILURES = 10  # the search stops if its first trials all fail
MAX_REJECTIONS_IN_A_ROW = 200
IDLE_GENERATIONS = 200  # this many without a trial end a search that has no bound on generations
DIVERGED = "The proposals now differ from the journal's, so its trials are taken as given."


@dataclass(frozen=True)
class Method:
    """The components that make up a way of searching."""

    space: SearchSpace[Any]
    optimizer: Optimizer
    evaluator: Evaluator
    surrogate: Surrogate


def search(
    method: Method,
    measurer: Measurer,
    budget: Budget,
    seed: int,
    journal: Journal | None = None,
    executor: Executor | None = None,
) -> Measurement:
    """Search, going on from whatever the journal holds, and return the winner's measurement."""
    journal, executor = journal or Journal(None), executor or InProcess(measurer)
    replay = Replay(journal)
    if replay.is_slow:
        journal.write("rebase")
    elif replay.upcoming:
        try:
            return Search(copy.deepcopy(method), measurer, executor, journal, budget, seed).run()
        except Diverged:
            journal.write("rebase")
            journal.write("note", text=DIVERGED)
    return Search(method, measurer, executor, journal, budget, seed).run()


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
        self._budget = budget
        self._seed = seed
        self._replay = Replay(journal)
        stages = [each for each in (measurer.preparation, *measurer.levels) if each]
        self._pacer = Pacer(journal, self._replay, budget, stages, executor.workers)
        self._searched = [level for level in measurer.levels if not level.finalists]
        self._history = History(method.space, budget, len(self._searched))
        self._predictor = Predictor(method.surrogate, method.space, seed, measurer.estimate_costs)
        self._futures: deque[Future[Outcome]] = deque()  # of the history's pending trials
        self._closed: set[Hashable] = set()  # tried or rejected
        self._rejections_in_a_row = 0

    def run(self) -> Measurement:
        if preparation := self._measurer.preparation:
            self._pacer.begin(preparation.name, preparation.share, count=1)
        self._measurer.prepare(
            derive_seed(self._seed, "preparation"), self._pacer.allowance if preparation else None
        )
        self._pacer.begin("search", sum(level.share for level in self._searched))
        self._take_as_given()
        if self._replay.given_phase not in {x.name for x in self._measurer.levels if x.finalists}:
            self._evolve()
        if not self._history.leaders():
            raise self._failure()
        for number, level in enumerate(self._measurer.levels):
            if level.finalists:
                self._hold_final(number, level)
        if self._replay.upcoming:
            raise Diverged
        return self._history.leaders()[0]

    def _take_as_given(self) -> None:
        """Add the trials from before a rebase to the history, without replaying them."""
        space, history, given = self._method.space, self._history, self._replay.given
        for event in select(given, "measurement"):
            architecture = space.parse(event["architecture"])
            history.measurements.append(Measurement.read(event, architecture, self._measurer.sign))
            self._mark_tried(architecture, event["level"])
            if event["error"] is None:
                self._measurer.record(history.measurements[-1], None)
        for _, measurements in groupby(history.scored(), lambda each: each.generation):
            self._method.optimizer.tell(list(measurements))
        history.generation = max(
            (x["generation"] + 1 for x in given if "generation" in x), default=0
        )

    def _evolve(self) -> None:
        history, last = self._history, self._budget.generations or math.inf
        while history.generation <= last and history.trials_left > 0 and self._may_go_on():
            candidates = self._propose(self._method.evaluator.demand(history))
            if not candidates:
                break
            self._run_generation(candidates)
            if self._method.evaluator.waits_for_results:
                self._collect(leave=0)
            if history.generation == last or self._is_stuck():
                break
            history.generation += 1
        self._collect(leave=0)

    def _is_stuck(self) -> bool:
        history = self._history
        latest = history.pending or history.measurements
        idle = history.generation - (latest[-1].generation if latest else 0)
        is_idle = idle >= IDLE_GENERATIONS and not self._budget.generations
        return is_idle or self._rejections_in_a_row >= MAX_REJECTIONS_IN_A_ROW

    def _may_go_on(self) -> bool:
        """The work of the last generation's trials may make others nearly free."""
        history = self._history
        latest = [x for x in history.measurements[-1:] if x.generation == history.generation - 1]
        return self._has_time(any(self._is_nearly_free(each.architecture) for each in latest))

    def _is_nearly_free(self, architecture: Architecture) -> bool:
        work_of = self._method.space.shared_work
        work = work_of(architecture)
        return work is not None and any(
            work_of(x.architecture) == work for x in self._history.scored()
        )

    def _has_time(self, is_nearly_free: bool) -> bool:
        history = self._history
        is_first = not (history.measurements or history.pending)
        return is_first or self._pacer.has_time(len(history.pending), is_nearly_free)

    def _propose(self, count: int) -> list[Architecture]:
        """Up to `count` distinct candidates that are untried and within the limits."""
        space = self._method.space
        rng = derive_rng(self._seed, "generation", self._history.generation)
        fresh: dict[Hashable, Architecture] = {}

        def offer(candidates: Iterable[Architecture]) -> None:
            for candidate in candidates:
                key = space.canonical(candidate)
                is_new = not (key in fresh or key in self._closed)
                if is_new and self._measurer.may_fit_limits(candidate):
                    fresh[key] = candidate
                if len(fresh) == count:
                    return

        if count and not self._history.generation:
            offer(space.first_candidates())
        for _ in range(OPTIMIZER_ROUNDS):
            if len(fresh) < count:
                offer(self._method.optimizer.ask(space, count - len(fresh), rng))
        if len(fresh) < count:
            offer(self._measurer.fallback_candidates(space, rng))
        return list(fresh.values())

    def _run_generation(self, candidates: list[Architecture]) -> None:
        history = self._history
        known, surrogate_seconds = len(history.measurements), self._predictor.seconds
        predictions: list[Score] = []
        for decision in self._method.evaluator.evaluate(candidates, history, self._predictor):
            if isinstance(decision, Prediction):
                predictions.append(decision)
            elif self._is_affordable(decision) and self._is_within_limits(decision):
                self._submit(decision, self._executor, self._pacer.allowance)
        # Only the first level's scores compare with each other and with predictions.
        measurements = [x for x in history.measurements[known:] if x.ok and x.level == 0]
        self._method.optimizer.tell([*measurements, *predictions])
        self._replay.write(
            "generation",
            generation=history.generation,
            predicted=len(predictions),
            surrogate_seconds=self._predictor.seconds - surrogate_seconds,
        )

    def _is_affordable(self, request: Request) -> bool:
        if not 0 <= request.level < self._history.levels:
            raise SearchError(
                f"The evaluator requested level {request.level}; history.levels is "
                f"{self._history.levels}."
            )
        tried = self._history.levels_tried(request.architecture)
        in_budget = bool(tried or self._history.trials_left > 0)
        is_nearly_free = not request.level and self._is_nearly_free(request.architecture)
        return request.level not in tried and in_budget and self._has_time(is_nearly_free)

    def _is_within_limits(self, request: Request) -> bool:
        space, architecture = self._method.space, request.architecture
        is_known = bool(self._history.levels_tried(architecture))
        if is_known or (
            self._measurer.may_fit_limits(architecture) and self._measurer.fits_limits(architecture)
        ):
            self._rejections_in_a_row = 0
            return True
        self._rejections_in_a_row += 1
        self._closed.add(space.canonical(architecture))
        self._replay.write("rejection", architecture=space.format(architecture))
        return False

    def _hold_final(self, number: int, level: Level) -> None:
        best = self._method.space.finalists(self._history.ranking(number), level.finalists)
        # A lone finalist runs here, on all the cores, and trains on if the run gets more time.
        is_alone, is_timed = level.finalists == 1, self._budget.seconds is not None
        tried = self._history.levels_tried
        finalists = [x for x in best if number not in tried(x) or (is_alone and is_timed)]
        self._pacer.begin(level.name, level.share, len(finalists))
        finalists = self._measurer.shortlist(number, finalists, self._pacer.length)
        executor = InProcess(self._measurer) if is_alone else self._executor
        allowance = self._pacer.allowance if is_alone else self._pacer.length
        rounds = math.ceil(len(finalists) / executor.workers)
        # One seed for all, so that they see the same batches.
        seed = derive_seed(self._seed, "final", number)
        for each in finalists:
            self._submit(Request(each, number), executor, allowance and allowance / rounds, seed)
        self._collect(leave=0)

    def _submit(
        self, request: Request, executor: Executor, allowance: float | None, seed: int | None = None
    ) -> None:
        history = self._history
        number = len(history.measurements) + len(history.pending)
        trial = Trial(
            number=number,
            generation=history.generation,
            architecture=request.architecture,
            level=request.level,
            predicted=request.predicted,
            seed=derive_seed(self._seed, "trial", number) if seed is None else seed,
            allowance=allowance,
            limit=self._pacer.limit(request.level) if seed is None else None,
        )
        self._mark_tried(trial.architecture, trial.level)
        future: Future[Outcome] = Future()
        if past := self._replay.measurements.get(number):
            text = self._method.space.format(trial.architecture)
            if (past["architecture"], past["level"]) != (text, trial.level):
                raise Diverged
            future.set_result(Outcome.read(past, self._measurer.sign))
        else:
            try:
                job = self._measurer.job(trial)
            except Exception as error:
                future.set_result(failure(error))
            else:
                future = executor.submit(trial, job)
        history.pending.append(trial)
        self._futures.append(future)
        self._collect(leave=executor.width - 1)

    def _mark_tried(self, architecture: Architecture, level: int) -> None:
        self._history.mark_tried(architecture, level)
        self._closed.add(self._method.space.canonical(architecture))

    def _collect(self, leave: int) -> None:
        """Wait for results, in the order of their trials, until only `leave` are pending."""
        history, measurer = self._history, self._measurer
        while len(history.pending) > leave:
            trial, outcome = history.pending.popleft(), self._futures.popleft().result()
            measurement = Measurement.of(trial, outcome)
            if measurement.ok:  # first, so that weights are on disk before the line that needs them
                measurer.record(measurement, outcome.weights)
            event = measurement.as_event(
                self._method.space.format(trial.architecture), measurer.sign
            )
            self._replay.write(
                "measurement", **event, final=bool(measurer.levels[trial.level].finalists)
            )
            history.measurements.append(measurement)
            self._pacer.count(measurement)
            if trial.number + 1 == MAX_INITIAL_FAILURES and not history.leaders():
                raise self._failure()

    def _failure(self) -> SearchError:
        done = self._history.measurements
        if not done:
            return SearchError("No architecture was measured: none proposed is within the limits.")
        return SearchError(f"All {len(done)} trials failed. The first error: {done[0].error}")
