"""A weight-sharing model's contract."""

from typing import Any

import numpy as np
import torch

from hesm.core import Weights, derive_rng
from hesm.data import find, load
from hesm.nn import Context, Recipe
from hesm.testing.networks import smallest_size
from hesm.testing.subject import Subject, require
from hesm.training import BatchLoader, Device, Effort, Task

STEPS = 3


def gives_weights_that_fit(subject: Subject) -> None:
    """Have `inherit` return the whole state dict of `task.network(architecture, parts)`, also for
    an architecture that pre-training never met, and when the time allowed no step."""
    for steps in (STEPS, 0):
        supernet, task = _pretrained(subject, steps)
        for each in subject.samples(3):
            weights = supernet.inherit(each)
            task.network(each, task.parts(0)).load_state_dict(weights)
            require(all(x.isfinite().all() for x in weights.values()), "A weight is not finite")


def trains_the_shared_weights(subject: Subject) -> None:
    """Train with `task.train`, on networks that are built from one kept `task.parts(seed)`."""
    (each,) = subject.samples(1)
    trained, untrained = (_pretrained(subject, steps)[0].inherit(each) for steps in (STEPS, 0))
    require(not _equal(trained, untrained), "Pre-training changed no inherited weight")


def hands_out_copies(subject: Subject) -> None:
    """Clone each tensor in `inherit`. Otherwise one candidate's training leaks into the next."""
    (supernet, _), (first, second) = _pretrained(subject), subject.samples(2)
    before = {name: each.clone() for name, each in supernet.inherit(first).items()}
    for architecture in (first, second):
        for each in supernet.inherit(architecture).values():
            each.detach().add_(1)
    require(_equal(supernet.inherit(first), before), "Changing inherited weights changed its own")


def replays_from_a_journal(subject: Subject) -> None:
    """A resumed search pre-trains and writes back again, and must reach the same weights. Take
    every random draw from the seed that `pretrain` is given."""
    *trained, last = subject.samples(3)
    endings = []
    for _ in range(2):
        supernet, _task = _pretrained(subject)
        for each in trained * supernet.takes_back:
            weights = {name: x + 1 for name, x in supernet.inherit(each).items()}
            supernet.write_back(each, weights)
        endings.append(supernet.inherit(last))
    require(_equal(*endings), "With one seed and the same trials, it gave different weights")


def _pretrained(subject: Subject, steps: int = STEPS) -> tuple[Any, Any]:
    images = derive_rng(0, "images").integers(256, size=(40, 8, 8, 3), dtype=np.uint8)
    loader = BatchLoader(load(find((images, np.arange(40) % 2))), Device.choose("cpu", "fp32"))
    space, recipe = subject.space(), Recipe(batch_size=8)
    context = smallest_size(space, Context(2, loader.data.shape, recipe, space.NetworkOptions()))
    task = space.supernet_task(Task(space, context, loader, recipe))
    supernet = subject.build()
    supernet.pretrain(task, Effort(steps), 7)
    return supernet, task


def _equal(first: Weights, second: Weights) -> bool:
    return all(torch.equal(first[name], second[name]) for name in first)


RULES = [
    gives_weights_that_fit,
    trains_the_shared_weights,
    hands_out_copies,
    replays_from_a_journal,
]
