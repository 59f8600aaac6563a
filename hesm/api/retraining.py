"""`hesm.train`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hesm.api.components import is_name
from hesm.api.folder import PathLike
from hesm.api.origin import Origin
from hesm.api.run import Run
from hesm.config import combine
from hesm.config.layers import file_layer, preset_layer
from hesm.config.presets import TRAIN_PRESETS
from hesm.core import InputError
from hesm.tracking.result import Result


def train(
    source: PathLike,
    *,
    data: Any = None,
    trial: int | None = None,
    space: str | None = None,
    cells: int | None = None,
    channels: int | None = None,
    epochs: float | None = None,
    batch_size: int | None = None,
    time: str | float | None = None,
    preset: str | None = None,
    config: PathLike | None = None,
    options: Mapping[str, Any] | None = None,
    seed: int | None = None,
    device: str | None = None,
    out: PathLike | None = None,
    tracking: bool = True,
    progress: bool = True,
) -> Result:
    """Train one architecture from scratch, and leave the model in a new run folder.

    `source` is a run folder, a file with a genotype, or the genotype's text. From a folder come
    the winner (or `trial`), the data, the network's size and the recipe, unless you give others.
    """
    run = Run(out, tracking, progress)
    origin = Origin.read(source, trial)
    combined = combine(
        origin.layer(with_network=preset is None),
        preset_layer(preset, TRAIN_PRESETS),
        file_layer(Path(config)) if config else {},
        {"data": data if is_name(data) else None, "space": space, "time": time, "seed": seed},
        {"network.cells": cells, "network.channels": channels, "device": device},
        {"plan.winner_epochs": epochs, "training.batch_size": batch_size},
        options or {},
    )
    if combined.plan.winner_epochs == 0:
        raise InputError("Training needs more than 0 epochs.")
    with run:
        from hesm.api.image_training import train_on_images  # bad input need not wait for torch

        return train_on_images(run, combined, origin, None if is_name(data) else data)
