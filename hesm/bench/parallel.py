"""Runs functions of many seeds on all the cores."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs

from hesm.core.journal import Listener

MAX_SEEDS_IN_A_JOB = 10


def in_parallel(
    work: Sequence[Callable[[Sequence[int]], list[Any]]],
    seeds: Sequence[int],
    workers: int | None,
    show: Listener,
) -> list[list[Any]]:
    """For each function, its results for all the seeds, in order."""
    workers = effective_n_jobs(workers or -1)
    step = min(-(-len(seeds) // workers), MAX_SEEDS_IN_A_JOB)
    jobs = [
        (at, seeds[x : x + step]) for at in range(len(work)) for x in range(0, len(seeds), step)
    ]
    answers = Parallel(workers, return_as="generator")(delayed(work[at])(some) for at, some in jobs)
    results: dict[int, list[Any]] = defaultdict(list)
    for done, ((at, _), answer) in enumerate(zip(jobs, answers, strict=True), start=1):
        results[at] += answer
        show({"event": "count", "activity": "Benchmarking", "done": done, "total": len(jobs)})
    return list(results.values())
