"""`hesm.inspect`."""

from dataclasses import dataclass

from hesm.core import InputError
from hesm.core.files import PathLike
from hesm.data import Shape
from hesm.models.onnx import latency
from hesm.nn import Context, Recipe, TrainableSpace
from hesm.runs.config import combine
from hesm.runs.model import open_model
from hesm.runs.origin import Origin

CIFAR = {"shape": [32, 32, 3], "classes": range(10)}


@dataclass(frozen=True)
class Inspection:
    architecture: str
    description: str
    cells: int | None  # these two are None outside a space of cells
    channels: int | None
    classes: int
    image_size: list[int]
    params: int
    flops: int
    latency: float  # seconds for one image in ONNX Runtime, on one thread


def inspect(
    source: PathLike,
    *,
    trial: int | None = None,
    space: str | None = None,
    cells: int | None = None,
    channels: int | None = None,
    classes: int | None = None,
) -> Inspection:
    """Count a network's parameters and FLOPs, and time it on this machine.

    Args:
        source: A run folder, a file with an architecture such as a genotype, or that text itself.
            Without a run, the images are CIFAR-10's.
        trial: The number of one of the run's trials, to inspect in place of its winner.
        space: The name of the architecture's space. By default, the run's, or "darts".
        cells: Short for the option `network.cells`, in a space of cells.
        channels: Short for the option `network.channels`, in a space of cells.
        classes: The number of classes. By default, the run's, or 10.

    Returns:
        The network's `description`, `params`, `flops`, and `latency` in seconds.
    """
    origin = Origin.read(source, trial)
    if "model" in origin.objects:
        if any(each is not None for each in (trial, space, cells, channels, classes)):
            raise InputError("Of your own networks, only the stored winner can be inspected.")
        return _inspect_stored(source, origin)
    sizes = {"network.cells": cells, "network.channels": channels}
    config, data = combine(origin.layer(), {"space": space}, sizes), origin.data or CIFAR
    classes = len(data["classes"]) if classes is None else classes
    if classes < 2:
        raise InputError(f"A classifier needs at least 2 classes, not {classes}.")
    built = config.build("space")
    if not isinstance(built, TrainableSpace):
        raise InputError(f"The space {config.choice('space')[0]!r} has no networks to inspect.")

    from hesm.measurers.images.costs import CostModel  # wrong input need not wait for torch

    architecture = built.parse(origin.text)
    requested = built.NetworkOptions.check(config.section("network"), "network")
    context = built.default_size(Context(classes, Shape(*data["shape"]), Recipe(), requested))
    spec, costs = built.network(architecture, context), CostModel(built, context, True)
    return Inspection(
        built.format(architecture),
        spec.description,
        getattr(context.size, "cells", None),
        getattr(context.size, "channels", None),
        classes,
        list(spec.input[:2]),
        *costs.count(architecture),
        costs.latency(architecture),
    )


def _inspect_stored(folder: PathLike, origin: Origin) -> Inspection:
    model = open_model(folder)
    card, seconds = model.card, latency(model.exported("onnx")[0], model.card.shape)
    shape = len(card.classes), list(card.shape[:2])
    counts = origin.costs["params"], origin.costs["flops"]
    return Inspection(card.architecture, card.description, None, None, *shape, *counts, seconds)
