"""`hesm.predict`, `hesm.export` and `hesm.inspect`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hesm.api.folder import PathLike
from hesm.api.origin import Origin
from hesm.config import combine
from hesm.core import InputError, unknown

if TYPE_CHECKING:
    from hesm.shipping.predict import Label


EXPORT_FORMATS = ("onnx", "pt2")
CIFAR = {"shape": [32, 32, 3], "classes": range(10)}


def predict(run: PathLike, images: PathLike | Iterable[PathLike]) -> list[Label]:
    """Label image files, and all images under folders, with a run's model."""
    from hesm.shipping.model import Model
    from hesm.shipping.predict import image_files, label_files

    paths = [images] if isinstance(images, str | os.PathLike) else images
    files = list(image_files(map(Path, paths)))
    return list(label_files(Model.load(Path(run)), files))


@dataclass(frozen=True)
class Export:
    path: str
    format: str
    bytes: int
    largest_difference: float  # between its logits and PyTorch's


def export(run: PathLike, output: PathLike, format: str | None = None) -> Export:
    """Write a run's model as one ONNX or pt2 file. The format defaults to the file's suffix."""
    path = Path(output)
    suffix = path.suffix.lower().lstrip(".")
    format = (format or (suffix if suffix in EXPORT_FORMATS else "onnx")).lower()
    if format not in EXPORT_FORMATS:
        raise unknown("format", format, EXPORT_FORMATS)
    if suffix in EXPORT_FORMATS and suffix != format:
        raise InputError(f"{path} is not a name for the format {format}. End it in .{format}.")
    if path.exists() and (suffix != format or path.is_dir()):
        raise InputError(f"{path} exists and is not an earlier export. Name a .{format} file.")

    from hesm.shipping import export as exporting
    from hesm.shipping.model import Model

    model = Model.load(Path(run))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        difference = exporting.export(model, format, path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return Export(str(path), format, path.stat().st_size, difference)


@dataclass(frozen=True)
class Inspection:
    architecture: str
    cells: int
    channels: int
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
    """The cost of a run's winner at its own size, or of a genotype on CIFAR-10's images."""
    origin = Origin.read(source, trial)
    overrides = {"space": space, "network.cells": cells, "network.channels": channels}
    config = combine(origin.layer(), overrides)
    data = origin.data or CIFAR
    classes = len(data["classes"]) if classes is None else classes
    if classes < 2:
        raise InputError(f"A classifier needs at least 2 classes, not {classes}.")

    from hesm.data import Shape
    from hesm.images.sizing import DARTS_SCALE, Size
    from hesm.nn.cost import Costs
    from hesm.shipping.runtime import latency

    search_space, architecture = origin.parse(config)
    size = Size(DARTS_SCALE, Shape(*data["shape"]), config.network)
    stack = size.stack(classes, size.native.colours)
    return Inspection(
        search_space.format(architecture),
        stack.cells,
        stack.channels,
        classes,
        list(size.image),
        *Costs(search_space, stack, size.image).of(architecture),
        latency(search_space, architecture, stack, size.image),
    )
