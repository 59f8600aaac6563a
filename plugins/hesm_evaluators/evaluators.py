"""The three strategies that the paper compares (§3.3). All measure the initial population."""

import math
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

from pydantic import Field

from hesm.core import Architecture, Evaluator, History, Options, Prediction, Predictor, Request
from hesm_evaluators.halving import promotions, training_data

SURROGATE_ONLY_GENERATIONS = 20  # unless the run's budget names a number
SUBSTITUTES = 20  # requests beyond `measure`, for those that turn out to be over a limit
SIBLING_EXPLORE = 1.0


class PreciseOptions(Options):
    initial: int = Field(6, ge=1, description="Size of the initial population.")
    candidates: int = Field(10, ge=1, description="Offspring N in each later generation.")


class Precise(Evaluator):
    """Measures every candidate."""

    Options = PreciseOptions
    options: PreciseOptions

    def demand(self, history: History) -> int:
        return _demand(self.options, history, reserve=0)

    def evaluate(
        self, candidates: Sequence[Architecture], history: History, predictor: Predictor
    ) -> Iterator[Request]:
        return map(Request, candidates)


class ScreeningOptions(PreciseOptions):
    candidates: int = Field(250, ge=1, description="Offspring N in each later generation.")
    by_rank: bool = Field(True, description="Teach the surrogate ranks instead of raw scores.")


class HierarchicalOptions(ScreeningOptions):
    measure: int = Field(1, ge=1, description="How many of the most promising are measured.")
    siblings: int = Field(
        20, ge=0, description="Most that are also measured, of those that share work already done."
    )
    explore: float = Field(2.5, ge=0, description="Bonus for the surrogate's standard deviation.")
    novelty: float = Field(2.0, ge=0, description="Bonus for distance from all that is measured.")
    promote: float = Field(
        0.25, ge=0, lt=1, description="Share of each level that goes on to the next, if any."
    )


class Hierarchical(Evaluator):
    """Refits the surrogate, predicts every candidate, and measures the most promising."""

    Options = HierarchicalOptions
    options: HierarchicalOptions

    def demand(self, history: History) -> int:
        # A small budget still leaves half of its trials to the surrogate's choices.
        return _demand(self.options, history, reserve=(history.expected_trials or 0) // 2)

    def evaluate(
        self, candidates: Sequence[Architecture], history: History, predictor: Predictor
    ) -> Iterator[Prediction | Request]:
        if not history.scored():
            yield from self._initial_requests(candidates, history)
            return
        yield from promotions(history, self.options.promote)
        predictor.fit(training_data(history), self.options.by_rank)
        siblings = self._siblings(candidates, history, predictor)
        yield from (Request(each.architecture, predicted=each.score) for each in siblings)
        requested = {each.architecture for each in siblings}
        ranked = predictor.predict(candidates, self.options.explore, self.options.novelty)
        wanted, requests = self.options.measure, self.options.measure + SUBSTITUTES
        for place, each in enumerate(x for x in ranked if x.architecture not in requested):
            if wanted and place < requests and history.trials_left:
                yield Request(each.architecture, predicted=each.score)
                if history.levels_tried(each.architecture):
                    wanted -= 1
                    continue
            yield each

    def _siblings(
        self, candidates: Sequence[Architecture], history: History, predictor: Predictor
    ) -> list[Prediction]:
        """The best of those that share work already done. Exploring is left to the new work."""
        work_of = history.space.shared_work
        done = {work_of(each.architecture) for each in history.scored()} - {None}
        cheap = [each for each in candidates if work_of(each) in done]
        if not cheap:
            return []
        usual = median(each.score for each in history.scored())
        hopeful = [x for x in predictor.predict(cheap, SIBLING_EXPLORE) if x.score + x.std >= usual]
        return hopeful[: int(min(self.options.siblings, history.trials_left))]

    def _initial_requests(
        self, candidates: Sequence[Architecture], history: History
    ) -> Iterator[Request]:
        """A third of them if they share work, so that a short search gets to their siblings."""
        is_shared = self.options.siblings and history.space.shared_work(candidates[0]) is not None
        wanted = math.ceil(self.options.initial / 3) if is_shared else math.inf
        for each in candidates:
            if wanted:
                yield Request(each)
                wanted -= bool(history.levels_tried(each))


class SurrogateOnly(Evaluator):
    """Fits the surrogate once, evolves on its predictions, and measures only the final pick."""

    Options = ScreeningOptions
    options: ScreeningOptions
    waits_for_results = True

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._pick: Prediction | None = None

    def demand(self, history: History) -> int:
        if history.generation > _last_generation(history):
            return 0
        return _demand(self.options, history, reserve=1)

    def evaluate(
        self, candidates: Sequence[Architecture], history: History, predictor: Predictor
    ) -> Iterator[Prediction | Request]:
        if not history.scored():
            yield from map(Request, candidates)
            return
        if self._pick is None:
            predictor.fit(history.results(), self.options.by_rank)
        predictions = predictor.predict(candidates)
        if self._pick is None or predictions[0].score > self._pick.score:
            self._pick = predictions[0]
        if history.generation == _last_generation(history):
            yield Request(self._pick.architecture, predicted=self._pick.score)
            predictions = [x for x in predictions if x.architecture != self._pick.architecture]
        yield from predictions


def _demand(options: PreciseOptions, history: History, reserve: int) -> int:
    if history.scored():
        return options.candidates
    planned = min(history.trials_left, history.expected_trials or math.inf)
    return int(max(min(options.initial, planned - reserve), 1))


def _last_generation(history: History) -> int:
    return history.budget.generations or SURROGATE_ONLY_GENERATIONS
