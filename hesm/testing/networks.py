"""What a trainable space's contract adds. These rules hold trivially for any other space."""

import pickle
import tempfile
from collections.abc import Iterator
from functools import wraps
from typing import Any

import numpy as np

from hesm.cells import CellSpace, Stack
from hesm.core import derive_rng
from hesm.core.journal import select
from hesm.data import Shape
from hesm.nn import Context, NetworkSpec, Recipe, TrainableSpace
from hesm.runner.run import Run
from hesm.runner.start import start_search
from hesm.runs.config import combine
from hesm.runs.model import open_model
from hesm.testing.subject import Rule, Subject, require
from hesm.workers.remote import pack

SHAPES = (Shape(32, 32, 3), Shape(28, 36, 1))  # colour and grey, square and oblong
CLASSES = 5
SAMPLES = 4


def if_trainable(rule: Rule) -> Rule:
    @wraps(rule)
    def check(subject: Subject) -> None:
        if isinstance(subject.space(), TrainableSpace):
            rule(subject)

    return check


@if_trainable
def orders_its_stages(subject: Subject) -> None:
    """List any stage that pre-trains first, then at least one without `entrants`, then those with
    them. Give each a name of its own and a share above 0. Give a `measure` to all or to none."""
    stages = subject.space().stages
    kinds = [0 if each.pretrain else 2 if each.entrants else 1 for each in stages]
    require(kinds == sorted(kinds) and 1 in kinds and kinds.count(0) < 2, "They are out of order")
    require(len({each.name for each in stages}) == len(stages), "Two stages have one name")
    require(all(each.share > 0 for each in stages), "A stage has no share of the time")
    require(len({each.measure is None for each in stages}) == 1, "Only some have a `measure`")


@if_trainable
def builds_networks_that_give_logits(subject: Subject) -> None:
    """Have `network` return a `NetworkSpec`, whose module maps images of the shape `input` to one
    logit for each class. Take the colours and classes from the context."""
    from hesm.nn.building import build_network, check_logits, count_cost

    for spec in _specs(subject):
        require(isinstance(spec, NetworkSpec), f"`network` returned a {type(spec).__name__}")
        check_logits(build_network(spec, CLASSES).train(), spec.input, CLASSES)
        if spec.cost:
            counted = count_cost(spec, CLASSES)
            require(
                spec.cost() == counted, f"`cost` gave {spec.cost()}, but torch counts {counted}"
            )


@if_trainable
def shares_its_weights_if_of_cells(subject: Subject) -> None:
    """In a space of cells, take each module that has weights from `parts`, under a name that says
    which operation it is."""
    from hesm.cells.nn import Parts

    space, stack, parts = subject.space(), Stack(cells=3, channels=4, classes=CLASSES), Parts()
    for each in subject.samples(SAMPLES) if isinstance(space, CellSpace) else ():
        network = space.stack_cells(each, stack, parts)
        shared = {weight for part in parts.modules.values() for weight in part.parameters()}
        for name, weight in network.named_parameters():
            require(weight in shared, f"The weight {name} is not from `parts`")
        alone = space.stack_cells(each, stack, Parts())
        require(repr(alone) == repr(network), "Two different modules have one name in `parts`")


@if_trainable
def runs_a_search_and_ships_its_winner(subject: Subject) -> None:
    """Have `build` make a new module on each call, that can be trained and exported to ONNX. Keep
    in the space only what can be pickled, since it is sent to workers."""
    space = subject.space()
    pickle.loads(pack(space)[0])
    images = derive_rng(0, "images").integers(256, size=(40, *SHAPES[0]), dtype=np.uint8)
    size = smallest_size(space, _context(space, SHAPES[0])).size
    config = combine(
        {"trials": 2, "device": "cpu", "training.batch_size": 4, "network": size.model_dump()},
        {f"plan.{each.name}_epochs": 0.25 for each in space.stages},
    )
    with tempfile.TemporaryDirectory() as folder:
        with Run(folder, tracking=False, progress=False) as run:
            start_search(run, config, {"data": (images, np.arange(40) % CLASSES), "space": space})
        for each in select(run.journal.events, "measurement"):
            require(not each["error"], f"{each['architecture']} failed with {each['error']}")
        model = open_model(folder)
        notes = [each["text"] for each in select(run.journal.events, "note")]
        require(model.has_onnx, " ".join(notes))
        if model.card.space:
            model.classifier()


def smallest_size(space: TrainableSpace[Any], context: Context) -> Context:
    """At the resolution that a short search would choose."""
    context = space.size_ladder(context)[0]
    while smaller := space.shrink(context, keep_resolution=True):
        context = smaller
    return context


def _context(space: TrainableSpace[Any], shape: Shape) -> Context:
    return Context(CLASSES, shape, Recipe(), space.NetworkOptions())


def _specs(subject: Subject) -> Iterator[Any]:
    space = subject.space()
    for shape in SHAPES:
        context = smallest_size(space, _context(space, shape))
        yield from (space.network(each, context) for each in subject.samples(SAMPLES))


RULES = [
    orders_its_stages,
    builds_networks_that_give_logits,
    shares_its_weights_if_of_cells,
    runs_a_search_and_ships_its_winner,
]
