"""Limits on parameters, FLOPs and latency, and the size at which candidates keep them."""

import math
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from hesm.config import Settings
from hesm.core import Architecture, InputError, derive_rng
from hesm.images.sizing import Size
from hesm.nn import Stack, TrainableSpace
from hesm.nn.cost import Costs

LATENCY_MARGIN = 0.9  # timings vary, and the limit must still hold when it is checked again
LEAST_TIMINGS = 5
TYPICAL_SAMPLE = 9
DESCENT_STEPS = 600


class Limits:
    def __init__(
        self, settings: Settings, space: TrainableSpace[Any], stack: Stack, image: tuple[int, int]
    ) -> None:
        self._space = space
        self._stack = stack
        self._image = image
        self._most_params = settings.max_params or math.inf
        self._most_flops = settings.max_flops or math.inf
        self._most_latency = settings.max_latency
        self._is_limited = bool(settings.max_params or settings.max_flops or settings.max_latency)
        self._timed: dict[Architecture, float] = {}
        self._estimate: Callable[[Architecture], float] | None = None
        self.costs = Costs(space, stack, image)
        # A run puts its journal's in place, so that timings are the same when it is resumed.
        self.recall: Callable[[str, Callable[[], float]], float] = lambda key, choose: choose()

    def latency(self, architecture: Architecture) -> float:
        from hesm.shipping.runtime import latency

        if architecture not in self._timed:
            time_it = partial(latency, self._space, architecture, self._stack, self._image)
            key = f"latency of {self._space.format(architecture)}"
            self._timed[architecture] = self.recall(key, time_it)
            self._estimate = None
        return self._timed[architecture]

    def admits(self, architecture: Architecture) -> bool:
        """Within the counted limits, and not expected to be too slow."""
        if not self._is_limited:
            return True
        params, flops = self.costs.of(architecture)
        is_small = params <= self._most_params and flops <= self._most_flops
        return is_small and not self._looks_too_slow(architecture)

    def is_fast_enough(self, architecture: Architecture) -> bool:
        most = self._most_latency
        return most is None or self.latency(architecture) <= LATENCY_MARGIN * most

    def _looks_too_slow(self, architecture: Architecture) -> bool:
        """Timing takes an export, so candidates are screened by a line through the timings."""
        most = LATENCY_MARGIN * (self._most_latency or math.inf)
        if len(self._timed) < LEAST_TIMINGS or max(self._timed.values()) <= most:
            return False
        if self._estimate is None:
            costs = np.array([(1, *self.costs.of(each)) for each in self._timed], np.float64)
            line, *_ = np.linalg.lstsq(costs, np.array(list(self._timed.values())))
            self._estimate = lambda each: float(line @ (1, *self.costs.of(each)))
        return self._estimate(architecture) > max(most, min(self._timed.values()))

    def excesses(self, architecture: Architecture) -> dict[str, str]:
        """A phrase for each limit that is broken. Latency is timed only if the others hold."""
        params, flops = self.costs.of(architecture)
        found = {}
        if params > self._most_params:
            found["params"] = f"{params:,} parameters (the limit is {self._most_params:,})"
        if flops > self._most_flops:
            found["flops"] = f"{flops:,} FLOPs (the limit is {self._most_flops:,})"
        if not found and self._most_latency and not self.is_fast_enough(architecture):
            found["latency"] = (
                f"a latency of {self.latency(architecture) * 1e3:.3g} ms (the limit is "
                f"{self._most_latency * 1e3:.3g} ms, less a margin of {1 - LATENCY_MARGIN:.0%})"
            )
        return found

    def metrics(self, architecture: Architecture) -> dict[str, float]:
        timed = {"latency": self.latency(architecture)} if self._most_latency else {}
        return self.costs.of(architecture)._asdict() | timed

    def draw(self, rng: Generator, smallest: bool = False) -> Architecture:
        """A random architecture, mutated toward lower cost until it is admitted."""
        architecture = self._space.sample(rng)
        for _ in range(DESCENT_STEPS):
            if not smallest and self.admits(architecture):
                break
            architecture = min(
                self._space.mutate(architecture, rng), architecture, key=self.costs.of
            )
        return architecture


def shrink_to_limits(
    size: Size, settings: Settings, space: TrainableSpace[Any], classes: int
) -> Size:
    """The first size, from `size` down, at which the median of some random candidates fits."""
    if not (settings.max_params or settings.max_flops or settings.max_latency):
        return size
    rng = derive_rng(0, "typical")
    sample = [space.sample(rng) for _ in range(TYPICAL_SAMPLE)]
    while True:
        limits = Limits(settings, space, size.stack(classes, size.native.colours), size.image)
        typical = statistics.median_high((limits.costs.of(each), each) for each in sample)[1]
        excesses = limits.excesses(typical)
        if not excesses:
            return size
        smaller = size.smaller(by_resolution=set(excesses) != {"params"})
        if smaller is None:
            break
        size = smaller
    if excesses := limits.excesses(limits.draw(rng, smallest=True)):
        raise InputError(
            f"No network fits the limits. The smallest, with {size.cells} cells and "
            f"{size.channels} channels, has {' and '.join(excesses.values())}. Raise the limit."
        )
    return size
