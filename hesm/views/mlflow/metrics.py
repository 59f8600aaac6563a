"""The metrics that a journal's events stand for, under the same names in every run."""

from collections.abc import Mapping
from dataclasses import asdict
from statistics import mean
from typing import Any, NamedTuple

from hesm.core.journal import Event
from hesm.runs.result import Result, surrogate_tau


class Point(NamedTuple):
    name: str
    value: float
    step: int


class Metrics:
    def __init__(self) -> None:
        self._phase: Event = {}
        self._levels: list[str] = []
        self._better = max
        self._candidates: list[Event] = []
        self._generation_start = 0
        self._best: float | None = None

    def of_event(self, event: Event) -> list[Point]:
        match event["event"]:
            case "start":
                self._better = min if event["config"].get("minimize") else max
                self._levels = event["levels"]
            case "phase":
                self._phase = event
            case "curve" if self._phase["count"] == 1:  # several finalists' curves would overlap
                values = {"loss": event["loss"], "accuracy": event["accuracy"]}
                return _points(f"{self._phase['name']}/train_", values, event["step"])
            case "measurement":
                return self._of_measurement(event)
            case "generation":
                return self._of_generation(event)
        return []

    def _of_measurement(self, event: Event) -> list[Point]:
        if event["final"] or event["level"]:
            return _points(
                f"{self._levels[event['level']]}/", {"score": event["score"]}, event["trial"]
            )
        self._candidates.append(event)
        known = [score for score in (self._best, event["score"]) if score is not None]
        self._best = self._better(known) if known else None
        values = {
            "best_score": self._best,  # MLflow's compare page plots what was logged first
            "score": event["score"],
            "predicted": event["predicted"],
            "params": event["costs"].get("params"),
            "seconds": event["train_seconds"] + event["validate_seconds"],
        }
        return _points("trial/", values, event["trial"])

    def _of_generation(self, event: Event) -> list[Point]:
        new = self._candidates[self._generation_start :]
        self._generation_start = len(self._candidates)
        scores = [each["score"] for each in new if each["score"] is not None]
        values = {
            "best_score": self._best,
            "mean_score": mean(scores) if scores else None,
            "measured": len(new),
            "predicted": event["predicted"],
            "surrogate_seconds": event["surrogate_seconds"],
            "surrogate_tau": surrogate_tau(self._candidates),
        }
        return _points("generation/", values, event["generation"])


def of_result(result: Result, step: int) -> list[Point]:
    values = {
        "best_score": result.best.score,
        "test_score": result.test_score,
        "params": result.best.params,
        "flops": result.best.flops,
        "latency": result.best.latency,
        "measured": result.measured,
        "predicted": result.predicted,
        "failed": result.failed,
        "surrogate_tau": result.surrogate_tau,
        "seconds": result.seconds,
        "gpu_days": result.gpu_days,
    }
    if result.trust:
        values |= {f"{each.stage}/tau": each.tau for each in result.trust.agreements}
        values["score_margin"] = result.trust.margin
    if savings := result.savings:
        values |= asdict(savings) | {"surrogate_seconds": savings.T * savings.t_surrogate}
    return _points("", values, step)


def _points(prefix: str, values: Mapping[str, Any], step: int) -> list[Point]:
    return [
        Point(prefix + name, float(value), step)
        for name, value in values.items()
        if value is not None
    ]
