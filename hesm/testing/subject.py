"""The component under test, and small searches for it to take part in."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from hesm.core import Architecture, SearchSpace, derive_rng
from hesm.core.journal import Event, Journal
from hesm.core.loop import Method, search
from hesm.core.measurer import InProcess, Measurer
from hesm.core.records import Budget, Level, Outcome, Trial
from hesm.core.registry import installed

COMPANIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "optimizer": ("roulette", {}),
    "evaluator": ("hierarchical", {"candidates": 20}),
    "surrogate": ("gp", {}),
}
TRIALS = 14
MAX_GENERATIONS = 40


class Breach(AssertionError):
    """A component does not keep its interface's contract."""


def require(holds: Any, problem: str) -> None:
    if not holds:
        raise Breach(problem)


@dataclass(frozen=True)
class Subject:
    kind: str
    name: str
    load: Callable[[], Any]  # gives its class
    options: Mapping[str, Any]
    space_name: str

    def build(self) -> Any:
        return self.load()(**self.options)

    def space(self) -> Any:
        return (
            self.build() if self.kind == "space" else installed().load("space", self.space_name)()
        )

    def samples(self, count: int, seed: int = 0) -> list[Architecture]:
        space, rng = self.space(), derive_rng(seed, "samples")
        return [space.sample(rng) for _ in range(count)]

    def method(self) -> Method:
        parts = {
            kind: self.build() if kind == self.kind else installed().load(kind, name)(**options)
            for kind, (name, options) in COMPANIONS.items()
        }
        return Method(self.space(), **parts)


type Rule = Callable[[Subject], None]
"""Raises if the subject breaks it. Its docstring tells the author what to do."""


def merit(space: SearchSpace[Any], architecture: Architecture) -> float:
    """A made-up score, to which each part of the code adds its own amount."""
    code = space.encode(architecture)
    return float(derive_rng(0, "effects").normal(size=len(code)) @ code)


class MockMeasurer(Measurer):
    def __init__(self, score: Callable[[Trial], float], levels: int) -> None:
        self._score = score
        self.levels = [Level(f"level {number}") for number in range(levels)]

    def measure(self, trial: Trial, job: None) -> Outcome:
        return Outcome(self._score(trial))


def mock_search(
    method: Method,
    trials: int = TRIALS,
    constant: float | None = None,
    fails: Callable[[int], bool] = lambda number: False,
    in_flight: int = 1,
    levels: int = 2,
    past: Iterable[Event] = (),
) -> list[Event]:
    """The journal of a search through the real loop, on made-up scores."""

    def score(trial: Trial) -> float:
        if fails(trial.number):
            return math.nan
        return merit(method.space, trial.architecture) if constant is None else constant

    measurer, journal = MockMeasurer(score, levels), Journal(None, past=past)
    executor = InProcess(measurer)
    executor.width = in_flight
    search(method, measurer, Budget(trials, MAX_GENERATIONS), 0, journal, executor)
    return journal.events
