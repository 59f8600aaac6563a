"""The time that the default search takes to propose one measurement, as measurements pile up.

All but the last few measurements are made at random, to reach each count quickly.
"""

import itertools
import statistics
import sys
import time

import click
from common import verdict

from hesm.core import derive_rng
from hesm.core.loop import search
from hesm.core.measurer import Measurer
from hesm.core.records import Budget, Outcome
from hesm.runs.components import Components
from hesm.runs.config import combine

TARGETS = {100: 0.05, 2000: 0.5}
TIMED = 20
CHOICES = {f"op{x}": list("abcde") for x in range(6)} | {f"size{x}": [*range(8)] for x in range(6)}


class Smooth(Measurer):
    """Scores the one-hot code by a fixed random function, and notes when it is asked."""

    def __init__(self, space):
        self.space, self.times = space, []

    def fallback_candidates(self, space, rng):
        return (space.sample(rng) for _ in itertools.count())

    def measure(self, trial, job):
        self.times.append(time.perf_counter())
        code = self.space.encode(trial.architecture)
        effects = derive_rng(0, "effects").normal(size=(2, len(code))) @ code
        return Outcome(effects[0] - effects[1] ** 2 / 10)


def seconds_each(space, options, surrogate, count):
    config = combine({"surrogate": surrogate, "evaluator.initial": count})
    components = Components(config, {})
    method = components.method(components.space(space, **options))
    measurer = Smooth(method.space)
    search(method, measurer, Budget(None, TIMED + 1), seed=0)
    gaps = [later - earlier for earlier, later in itertools.pairwise(measurer.times[-TIMED - 1 :])]
    return statistics.fmean(gaps), statistics.stdev(gaps)


@click.command(help=__doc__)
@click.option("--surrogate", default=None)
def main(surrogate):
    results = []
    for space, options in (("nb201", {}), ("choices", {"values": CHOICES}), ("darts", {})):
        for count, target in TARGETS.items():
            mean, deviation = seconds_each(space, options, surrogate, count)
            claim = f"{space} at {count}: {mean * 1e3:.0f} ± {deviation * 1e3:.0f} ms"
            results.append(verdict(f"{claim}, against {target * 1e3:.0f}", mean < target))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
