"""The values that pass between the parts of a search."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.floating[Any]]

type Architecture = Any
"""An immutable, hashable, JSON-serialisable value whose meaning only its space knows."""

type Weights = Mapping[str, Any]
"""Tensors by name. The core passes them on without looking inside."""

type Costs = Mapping[str, float]
"""What an architecture costs to use, by name: `params`, `flops`, and `latency` in seconds."""


@dataclass(frozen=True)
class Budget:
    """When a search stops: at the first of these that is set and reached."""

    trials: int | None = None
    generations: int | None = None
    seconds: float | None = None  # on the journal's clock
    trial_seconds: float | None = None  # after which a trial fails
    expected_trials: int | None = None  # about how many fit into `seconds`, if that is known


@dataclass(frozen=True)
class Level:
    """An amount of effort at which architectures are measured."""

    name: str
    share: float = 1.0  # of the run's time
    finalists: int = 0  # if set, this many of the best are measured here once the search is over


@dataclass(frozen=True)
class Prediction:
    """A surrogate's estimate. It is never reported as a measurement."""

    measured: ClassVar[bool] = False

    architecture: Architecture
    score: float
    std: float = 0.0
    estimate: Callable[[Architecture], Costs] | None = field(
        default=None, compare=False, repr=False
    )

    @property
    def costs(self) -> Costs:
        """The expected costs. They are worked out on demand, since most are never read."""
        return self.estimate(self.architecture) if self.estimate else {}


@dataclass(frozen=True)
class Request:
    """An evaluator's decision to measure an architecture."""

    architecture: Architecture
    level: int = 0
    predicted: float | None = None


@dataclass(frozen=True)
class Trial:
    """A request that the loop has accepted."""

    number: int
    generation: int
    architecture: Architecture
    level: int
    predicted: float | None
    seed: int = 0
    allowance: float | None = None  # seconds that it may take, in a run with a deadline
    limit: float | None = None  # seconds after which it counts as hung


@dataclass(frozen=True)
class Outcome:
    """A measurer's answer. A higher score is better."""

    score: float
    train_seconds: float = 0.0
    validate_seconds: float = 0.0
    metrics: Mapping[str, float] = field(default_factory=dict)
    costs: Costs = field(default_factory=dict)
    weights: Weights | None = None
    error: str | None = None

    @classmethod
    def read(cls, event: Mapping[str, Any], sign: int) -> Self:
        """From a journal's measurement, whose score is the measurer's times `sign`."""
        score = math.nan if event["score"] is None else sign * event["score"]
        seconds = event["train_seconds"], event["validate_seconds"]
        return cls(score, *seconds, event["metrics"], event["costs"], error=event["error"])


@dataclass(frozen=True)
class Measurement:
    """A finished trial: one row of `trials.csv`. Its score is NaN if it failed."""

    measured: ClassVar[bool] = True

    trial: int
    generation: int
    architecture: Architecture
    level: int
    predicted: float | None
    score: float
    train_seconds: float
    validate_seconds: float
    metrics: Mapping[str, float]
    costs: Costs
    error: str | None

    @classmethod
    def of(cls, trial: Trial, outcome: Outcome) -> Self:
        return cls(
            trial=trial.number,
            generation=trial.generation,
            architecture=trial.architecture,
            level=trial.level,
            predicted=trial.predicted,
            score=float(outcome.score),
            train_seconds=outcome.train_seconds,
            validate_seconds=outcome.validate_seconds,
            metrics=outcome.metrics,
            costs=outcome.costs,
            error=outcome.error,
        )

    @classmethod
    def read(cls, event: Mapping[str, Any], architecture: Architecture, sign: int) -> Self:
        """The inverse of `as_event`."""
        predicted = event["predicted"] and sign * event["predicted"]
        trial = Trial(event["trial"], event["generation"], architecture, event["level"], predicted)
        return cls.of(trial, Outcome.read(event, sign))

    def as_event(self, text: str, sign: int = 1) -> dict[str, Any]:
        """The journal's fields, with the architecture as `text` and the scores times `sign`."""
        return vars(self) | {
            "architecture": text,
            "predicted": None if self.predicted is None else sign * self.predicted,
            "score": sign * self.score if self.ok else None,
        }

    @property
    def ok(self) -> bool:
        return self.error is None

    @property
    def merit(self) -> tuple[int, float, float]:
        """Orders measurements: by level, then by `ranking_value`, then by the lower loss."""
        return self.level, ranking_value(self.score, self.metrics), -self.metrics.get("loss", 0.0)

    @property
    def seconds(self) -> float:
        return self.train_seconds + self.validate_seconds


type Score = Prediction | Measurement


def ranking_value(score: float, metrics: Mapping[str, float]) -> float:
    """What orders the trials of one level: a `ranking_loss` if there is one, else the score."""
    return -metrics["ranking_loss"] if "ranking_loss" in metrics else score
