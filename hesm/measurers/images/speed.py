"""How long a training step takes: timed on this machine, or estimated without a clock."""

import statistics
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from hesm.core import Architecture
from hesm.data import ImageSet
from hesm.models.export import noise
from hesm.nn import Context, TrainableSpace
from hesm.nn.building import blank_images, build_network, count_cost
from hesm.training import BatchLoader, Device, Effort, Task
from hesm.training.device import torch_threads
from hesm.training.memory import within_memory

# The seconds that a step takes for each layer, each activation and each FLOP. The CPU's are fitted
# to two cores with bf16. The GPU's are a guess that no GPU has checked.
NOMINAL_SECONDS = {"cpu": (2.1e-4, 9e-10, 3e-12), "cuda": (1.4e-4, 1.5e-11, 3e-14)}
TIMED_STEPS, TIMING_SECONDS = 24, 0.4  # timing stops at whichever comes first
WARM_UP_STEPS = 2  # which prepare kernels, and are slow


def nominal_step_seconds(
    space: TrainableSpace[Any], architecture: Architecture, context: Context, device: Device
) -> float:
    """The same on every machine, so that a run without `--time` can be repeated exactly."""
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
    images = spec.recipe.batch_size
    work = len(activations), images * sum(activations), images * flops
    return float(np.dot(NOMINAL_SECONDS[device.place.type], work))


def timed_step_seconds(
    space: TrainableSpace[Any],
    architecture: Architecture,
    context: Context,
    device: Device,
    workers: int = 1,
) -> float:
    """Trains on noise for a moment, with the threads that one of so many `workers` would have."""
    spec = space.network(architecture, context)
    indices = np.arange(context.classes)
    images, classes = noise(spec.input, context.classes), tuple(map(str, indices))
    data = ImageSet("noise", images, indices, classes, indices, indices, indices, "", {}, [], None)

    def time_steps(task: Task) -> float:
        ends: list[float] = []

        def is_enough(step: int) -> bool:
            ends.append(device.clock())
            return step > WARM_UP_STEPS and ends[-1] - ends[WARM_UP_STEPS - 1] > TIMING_SECONDS

        network = build_network(spec, context.classes).to(device.place)
        task.train(network, Effort(TIMED_STEPS), 0, is_enough)
        return statistics.median(b - a for a, b in pairwise(ends[WARM_UP_STEPS - 1 :]))

    with torch_threads(max(torch.get_num_threads() // workers, 1)):
        return within_memory(
            Task(space, context, BatchLoader(data, device), spec.recipe), time_steps
        )
