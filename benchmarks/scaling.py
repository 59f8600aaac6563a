"""Simulated time until the pick is near the optimum, by the number of workers.

It is the real loop on NAS-Bench-201's CIFAR-10 table. Each trial takes its recorded training time,
and waits for a free worker.
"""

import heapq
import sys
from contextlib import suppress
from functools import partial

import click
import numpy as np
from common import verdict

from hesm.bench.parallel import in_parallel
from hesm.bench.regret import margin
from hesm.core.loop import search
from hesm.core.records import Budget
from hesm.measurers.tables.table import TableMeasurer
from hesm.runs.components import Components
from hesm.runs.config import combine
from hesm.workers.remote import width_for
from hesm_nb201.table import load

REGRETS = (0.002, 0.001)  # of accuracy
WORKERS = (1, 4, 16, 64)
FIRST_SEED = 3000


class Reached(BaseException):
    pass


class Simulation:
    """An executor, and each of its futures, on a clock of its own."""

    def __init__(self, measurer, workers):
        self.workers, self.width = workers, width_for(workers)
        self.measurer, self.free_at = measurer, [0.0] * workers
        self.now, self.best, self.waiting = 0.0, -np.inf, []
        self.arrivals = []  # the hours and trials until each regret

    def submit(self, trial, job):
        outcome = self.measurer.measure(trial, job)
        end = max(heapq.heappop(self.free_at), self.now) + outcome.train_seconds
        heapq.heappush(self.free_at, end)
        self.waiting.append((trial, outcome, end))
        return self

    def result(self):
        trial, outcome, end = self.waiting.pop(0)
        self.now = max(self.now, end)
        if outcome.score > self.best:
            self.best = outcome.score
            regret = self.measurer.optimum - self.measurer.table.truth[trial.architecture]
            while regret <= REGRETS[len(self.arrivals)]:
                self.arrivals.append((self.now / 3600, trial.number + 1, True))
                if len(self.arrivals) == len(REGRETS):
                    raise Reached
        return outcome


def hours_and_trials(workers, seeds):
    measurer, results = TableMeasurer(load("cifar10")), []
    for seed in seeds:
        simulation, most = Simulation(measurer, workers), 150 + 4 * workers
        with suppress(Reached):
            components = Components(combine({}), {})
            method = components.method(components.space("nb201"))
            search(method, measurer, Budget(most), seed, executor=simulation)
        gave_up = [(simulation.now / 3600, most, False)] * len(REGRETS)
        results.append((simulation.arrivals + gave_up)[: len(REGRETS)])
    return results


@click.command(help=__doc__)
@click.option("--seeds", default=60)
def main(seeds):
    work = [partial(hours_and_trials, workers) for workers in WORKERS]
    numbers = range(FIRST_SEED, FIRST_SEED + seeds)
    results = np.array(in_parallel(work, numbers, None, lambda event: None))
    verdicts = [tell(regret, results[:, :, at]) for at, regret in enumerate(REGRETS)]
    sys.exit(not all(verdicts))


def tell(regret, results):
    speed_ups = results[0, :, 0].mean() / results[:, :, 0].mean(axis=1)
    for workers, each, speed_up in zip(WORKERS, results, speed_ups, strict=True):
        (hours, trials, share), errors = each.mean(axis=0), margin(each)
        print(
            f"{workers:2} workers: {hours:5.1f} ± {errors[0]:.1f} h, {speed_up:4.2f}×, "
            f"{trials:3.0f} ± {errors[1]:.0f} trials; {share:.0%} got there"
        )
    return verdict(f"4 workers reach {100 * regret:g} points 3× as fast as one", speed_ups[1] >= 3)


if __name__ == "__main__":
    import scaling  # under a name by which worker processes can import it too

    scaling.main()
