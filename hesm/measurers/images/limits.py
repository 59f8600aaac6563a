"""The user's limits on parameters, FLOPs and latency."""

import math
from collections.abc import Mapping

from numpy.random import Generator

from hesm.core import Architecture
from hesm.measurers.images.costs import CostModel

LATENCY_MARGIN = 0.1  # timings vary, and the limit must still hold when it is checked again
ESTIMATE_MARGIN = 0.2  # a count that is estimated this far over its limit is still checked exactly
MAX_MUTATIONS = 600  # in the search for a cheaper architecture


class Limits:
    """A network that cannot be built passes every limit, and then fails as a trial."""

    def __init__(self, limits: Mapping[str, float], costs: CostModel) -> None:
        """`limits` has the highest allowed value of each cost that has one."""
        self._limits = limits
        self._max_latency = (1 - LATENCY_MARGIN) * limits.get("latency", math.inf)
        self.costs = costs

    def may_fit(self, architecture: Architecture) -> bool:
        """Quick, and by estimates where need be."""
        if not self._limits:
            return True
        try:
            costs = self.costs.estimate(architecture)
        except Exception:
            return True
        slack = 1 if self.costs.is_quick_to_count(architecture) else 1 + ESTIMATE_MARGIN
        bounds = {name: slack * limit for name, limit in self._limits.items()}
        # Even if all so far were too slow, those that look as fast as the fastest get their turn.
        bounds["latency"] = max(self._max_latency, min(self.costs.timings.values(), default=0))
        return all(costs.get(name, 0) <= bound for name, bound in bounds.items())

    def fits(self, architecture: Architecture) -> bool:
        try:
            return not self.excesses(architecture)
        except Exception:
            return True

    def excesses(self, architecture: Architecture) -> dict[str, str]:
        """A phrase for each limit that is broken. Latency is timed only if the others hold."""
        found = {
            name: f"{count:,} {unit} (the limit is {self._limits[name]:,})"
            for (name, count), unit in zip(
                self.costs.count(architecture)._asdict().items(),
                ("parameters", "FLOPs"),
                strict=True,
            )
            if count > self._limits.get(name, math.inf)
        }
        is_timed = "latency" in self._limits and not found
        if is_timed and (latency := self.costs.latency(architecture)) > self._max_latency:
            found["latency"] = (
                f"a latency of {latency * 1e3:.3g} ms (the limit is "
                f"{self._limits['latency'] * 1e3:.3g} ms, less a margin of {LATENCY_MARGIN:.0%})"
            )
        return found

    def make_cheaper(
        self, architecture: Architecture, rng: Generator, until_it_fits: bool = True
    ) -> Architecture:
        """Mutate the architecture again and again, keeping each mutation that costs less."""
        for _ in range(MAX_MUTATIONS):
            if until_it_fits and self.may_fit(architecture):
                break
            mutant = self.costs.space.mutate(architecture, rng)
            architecture = min(mutant, architecture, key=self._limited_costs)
        return architecture

    def _limited_costs(self, architecture: Architecture) -> tuple[float, float]:
        try:
            costs = self.costs.estimate(architecture)
        except Exception:
            return math.inf, math.inf
        params, flops = costs["params"], costs["flops"]
        return (params, flops) if "params" in self._limits else (flops, params)
