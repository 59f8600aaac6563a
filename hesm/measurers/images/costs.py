"""The parameters, FLOPs and latency of a run's architectures: measured, or else estimated."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hesm.core import Architecture, Array
from hesm.models.classifier import Classifier
from hesm.models.onnx import latency, to_onnx
from hesm.nn import Context, Cost, NetworkSpec, TrainableSpace
from hesm.nn.building import build_network, count_cost

COUNTED_EXACTLY = 64  # architectures; counting builds each, so later candidates are estimated
MIN_TIMINGS = 5  # before latency is estimated

type Recall = Callable[[str, Callable[[], float]], float]


class CostModel:
    def __init__(
        self,
        space: TrainableSpace[Any],
        context: Context,
        times_latency: bool,
        recall: Recall = lambda key, measure: measure(),
    ) -> None:
        """`recall` is the journal's, so that a resumed run sees the same timings."""
        self.space = space
        self._context = context.for_inference()
        self._times_latency = times_latency
        self._recall = recall
        self._counts: dict[Architecture, Cost] = {}
        self._count_fit: Array | None = None
        self._latency_fit: Array | None = None
        self.timings: dict[Architecture, float] = {}

    def count(self, architecture: Architecture) -> Cost:
        if architecture not in self._counts:
            spec = self._spec(architecture)
            cost = spec.cost() if spec.cost else count_cost(spec, self._context.classes)
            self._counts[architecture], self._count_fit = cost, None
        return self._counts[architecture]

    def latency(self, architecture: Architecture) -> float:
        if architecture not in self.timings:
            self.timings[architecture] = self._recall(
                f"latency of {self.space.format(architecture)}",
                lambda: time_latency(self._spec(architecture), self._context.classes),
            )
            self._latency_fit = None
        return self.timings[architecture]

    def measure(self, architecture: Architecture) -> dict[str, float]:
        timed = {"latency": self.latency(architecture)} if self._times_latency else {}
        return self.count(architecture)._asdict() | timed

    def is_quick_to_count(self, architecture: Architecture) -> bool:
        if architecture in self._counts:
            return True
        spec = self._spec(architecture)
        return not spec.estimate and (len(self._counts) < COUNTED_EXACTLY or bool(spec.cost))

    def estimate(self, architecture: Architecture) -> dict[str, float]:
        """Exact where that is quick. Latency is left out until enough networks have been timed."""
        is_quick = self.is_quick_to_count(architecture)
        counts = self.count(architecture) if is_quick else self._estimate_counts(architecture)
        costs = dict(zip(Cost._fields, map(float, counts), strict=True))
        if architecture in self.timings:
            costs["latency"] = self.timings[architecture]
        elif len(self.timings) >= MIN_TIMINGS:
            if self._latency_fit is None:
                # Each row is divided by its latency, so that the fastest are not drowned out.
                rows = [np.divide((1, *self.count(x)), time) for x, time in self.timings.items()]
                self._latency_fit = _fit_line(rows, np.ones(len(rows)))
            costs["latency"] = float(self._latency_fit @ (1, *counts))
        return costs

    def _estimate_counts(self, architecture: Architecture) -> Array:
        if estimate := self._spec(architecture).estimate:
            return np.array(estimate(), np.float64)
        if self._count_fit is None:
            # In logarithms, since choices such as width and depth multiply each other's cost.
            rows = [(1, *self.space.encode(each)) for each in self._counts]
            self._count_fit = _fit_line(rows, np.log1p(list(self._counts.values())))
        return np.expm1((1, *self.space.encode(architecture)) @ self._count_fit)

    def _spec(self, architecture: Architecture) -> NetworkSpec:
        return self.space.network(architecture, self._context)


def time_latency(spec: NetworkSpec, classes: int) -> float:
    """Of the graph that would be shipped, but with untrained weights."""
    colours = spec.input.colours
    classifier = Classifier(build_network(spec, classes), [128.0] * colours, [64.0] * colours)
    return latency(to_onnx(classifier, spec.input, {}), spec.input)


def _fit_line(rows: Any, targets: Any) -> Array:
    return np.linalg.lstsq(np.array(rows, np.float64), np.array(targets))[0]
