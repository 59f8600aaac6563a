"""How much slower a step is at full size than at the search's, by timing a few of each."""

from dataclasses import replace

import torch

from hesm.core import Architecture
from hesm.nn import Stack
from hesm.training import Effort, Task
from hesm.training.memory import within_memory

TIMED_STEPS = 6


def slowdown(
    task: Task, smaller: Stack, architecture: Architecture, workers: int, seconds: float
) -> float:
    """It takes about `seconds` at most, on one worker's share of the threads."""
    if smaller == task.stack:
        return 1.0

    def step_seconds(task: Task) -> float:
        network = task.network(architecture, task.parts(0))
        task.train(network, Effort(1), 0)  # the first step also prepares the kernels
        timed = task.train(network, Effort(TIMED_STEPS, max(seconds / 2, 1e-3)), 0)
        return timed.seconds / timed.steps

    threads = torch.get_num_threads()
    torch.set_num_threads(max(threads // workers, 1))
    try:
        full, small = (within_memory(x, step_seconds) for x in (task, replace(task, stack=smaller)))
    finally:
        torch.set_num_threads(threads)
    return max(full / small, 1.0)
