"""Replays a fixed network's step as one CUDA graph, in place of thousands of tiny launches."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from hesm.training.step import Step

EAGER_STEPS = 2  # these create the optimizer's state, which must exist before recording
MIN_STEPS = 20  # a shorter training is not worth recording
TOLERANCE = 0.1  # of the size of the update; a GPU sums in no fixed order

type Recorder = Callable[[Callable[[], None], torch.device], Callable[[], Any]]


def record_cuda_graph(work: Callable[[], None], place: torch.device) -> Callable[[], None]:
    with torch.cuda.device(place):
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            work()  # libraries set up their workspaces for each stream
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            work()
    return graph.replay


RECORDERS: dict[str, Recorder] = {"cuda": record_cuda_graph}


class CapturedStep:
    """Steps eagerly, then records a step, and trusts the recording once it matches an eager one."""

    def __init__(self, step: Step, record: Recorder) -> None:
        self._step = step
        self._record = record
        self._shape, self._count = torch.Size(), 0
        self._replay: Callable[[], Any] | None = None

    def schedule(self, progress: float, seed: int) -> None:
        self._scheduled = progress, seed
        self._step.schedule(progress, seed)

    def __call__(self, network: nn.Module, images: Tensor, labels: Tensor) -> None:
        if images.shape != self._shape:  # a recording is for one shape
            self._shape, self._count, self._replay = images.shape, 0, None
        self._count += 1
        if self._replay:
            torch._foreach_copy_(self._batch, [images, labels])
            self._replay()
        elif self._count == EAGER_STEPS + 1:
            self._try_recording(network, images, labels)
        else:
            self._step(network, images, labels)

    def _try_recording(self, network: nn.Module, images: Tensor, labels: Tensor) -> None:
        step, weights = self._step, [each.detach() for each in network.parameters()]
        state = [*weights, *network.buffers(), step.totals, *step.rule.tensors()]
        before = [each.clone() for each in state]
        step(network, images, labels)
        if not step.totals.isfinite().all():  # the loop reports that the training diverged
            return
        expected = [each.clone() for each in state]
        try:
            # Another batch and rate, so that the check finds any that the recording has frozen.
            self._batch = [images.flip(0), labels.roll(1)]
            step.schedule(1.0, 0)
            replay = self._record(lambda: step(network, *self._batch), images.device)
            torch._foreach_copy_([*state, *self._batch], [*before, images, labels])
            step.schedule(*self._scheduled)
            replay()
            error = _distance(weights, expected) / (_distance(before[: len(weights)], expected))
            if not error <= TOLERANCE:
                raise RuntimeError(f"its update is off by {error:.0%}")
            self._replay = replay
        except RuntimeError as problem:
            network.zero_grad()
            warnings.warn(f"Training without a CUDA graph: {problem}", stacklevel=1)
        torch._foreach_copy_(state, expected)


def _distance(first: list[Tensor], second: list[Tensor]) -> float:
    gaps = torch._foreach_sub(first, second[: len(first)])
    return max(torch.nn.utils.get_total_norm(gaps).item(), math.ulp(0.0))
