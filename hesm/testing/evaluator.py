"""An evaluator's contract."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from hesm.core import Architecture, Evaluator, History, Prediction, Predictor, Request
from hesm.testing.common import replays_from_a_journal
from hesm.testing.subject import Subject, mock_search, require


def decides_on_every_candidate(subject: Subject) -> None:
    """Yield a `Prediction` or a `Request` for each candidate. Request only levels below
    `history.levels`, and while nothing is scored, demand and request at least one."""
    for levels in (1, 2):
        _watch(subject, levels=levels)


def copes_with_one_trial(subject: Subject) -> None:
    """The budget may be a single trial; `history.trials_left` says how many remain."""
    _watch(subject, trials=1)


def copes_with_constant_scores(subject: Subject) -> None:
    """All scores may be equal, so do not divide by their spread."""
    _watch(subject, constant=0.0)


def copes_with_failed_trials(subject: Subject) -> None:
    """A failed trial's score is NaN, and the first ones may all fail. Fit the predictor only once
    `history.scored()` has something."""
    _watch(subject, fails=lambda number: number < 8 or number % 3 == 0, trials=20)


def copes_with_trials_in_flight(subject: Subject) -> None:
    """With several workers, a request's result is not yet in `history` when you go on."""
    _watch(subject, in_flight=9)


class Watched(Evaluator):
    """Passes an evaluator's decisions on, if they are well formed."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator

    def demand(self, history: History) -> int:
        count = self._evaluator.demand(history)
        require(count >= 0 and hasattr(count, "__index__"), f"It demanded {count!r} candidates")
        require(count or history.generation, "It demanded no initial population")
        return count

    def evaluate(
        self, candidates: Sequence[Architecture], history: History, predictor: Predictor
    ) -> Iterator[Prediction | Request]:
        undecided = set(candidates)
        for each in self._evaluator.evaluate(candidates, history, predictor):
            if not isinstance(each, Request):
                require(isinstance(each, Prediction), f"It yielded {each!r}")
                require(math.isfinite(each.score), f"It predicted {each.score}")
            undecided.discard(each.architecture)
            yield each
        require(not undecided, f"It passed over {len(undecided)} of {len(candidates)} candidates")


def _watch(subject: Subject, **conditions: Any) -> None:
    method = subject.method()
    mock_search(replace(method, evaluator=Watched(method.evaluator)), **conditions)


RULES = [
    decides_on_every_candidate,
    copes_with_one_trial,
    copes_with_constant_scores,
    copes_with_failed_trials,
    copes_with_trials_in_flight,
    replays_from_a_journal,
]
