"""How long a training step takes: timed on this machine, or estimated without a clock."""

import statistics
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from hesm.core import Architecture, derive_rng
from hesm.data import ImageSet
from hesm.nn import Context, TrainableSpace, Workload
from hesm.nn.building import blank_images, build_network, count_cost
from hesm.training.device import Device, torch_threads
from hesm.training.loader import BatchLoader
from hesm.training.loop import Effort
from hesm.training.memory import within_memory
from hesm.training.task import Task

TIMED_STEPS, TIMING_SECONDS = 24, 0.4  # timing stops at whichever comes first
WARM_UP_STEPS = 2  # which prepare kernels, and are slow


def nominal_step_seconds(
    space: TrainableSpace[Any], architecture: Architecture, context: Context, device: Device
) -> float:
    """The same on every CPU, so that a run without `--time` has the same plan on all."""
    spec = space.network(architecture, context)
    network, activations = build_network(spec, context.classes), []

    def note(layer: Any, inputs: Any, output: Any) -> None:
        activations.append(output.numel() if isinstance(output, torch.Tensor) else 0)

    for layer in network.modules():
        if not any(True for _ in layer.children()):
            layer.register_forward_hook(note)
    with torch.no_grad():
        network(blank_images(spec.input))
    flops = (spec.cost() if spec.cost else count_cost(spec, context.classes)).flops
    work = Workload(len(activations), sum(activations), flops)
    return work.step_seconds(spec.recipe.batch_size, device.place.type)


def timed_step_seconds(
    space: TrainableSpace[Any],
    architecture: Architecture,
    context: Context,
    device: Device,
    workers: int = 1,
) -> float:
    """Trains on noise for a moment, with the threads that one of so many `workers` would have."""
    spec = space.network(architecture, context)
    indices = np.arange(max(context.classes, 2 * spec.recipe.batch_size))
    images = derive_rng(0, "noise").integers(256, size=(len(indices), *spec.input), dtype=np.uint8)
    labels, classes = indices % context.classes, tuple(map(str, range(context.classes)))
    data = ImageSet("noise", images, labels, classes, indices, indices, indices, "", {}, [], None)
    warm_up = WARM_UP_STEPS + (device.place.type == "cuda")  # one more records a CUDA graph

    def time_steps(task: Task) -> float:
        ends: list[float] = []

        def is_enough(step: int) -> bool:
            ends.append(device.clock())
            return step > warm_up and ends[-1] - ends[warm_up - 1] > TIMING_SECONDS

        network = build_network(spec, context.classes).to(device.place)
        task.train(network, Effort(TIMED_STEPS), 0, is_enough)
        return statistics.median(b - a for a, b in pairwise(ends[warm_up - 1 :]))

    with torch_threads(max(torch.get_num_threads() // workers, 1)):
        return within_memory(
            Task(space, context, BatchLoader(data, device), spec.recipe), time_steps
        )
