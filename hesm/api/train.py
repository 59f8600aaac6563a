"""`hesm.train`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hesm.core import InputError
from hesm.core.files import PathLike
from hesm.runner.run import Run
from hesm.runs.components import is_name
from hesm.runs.config import combine, file_layer, preset_layer
from hesm.runs.origin import Origin
from hesm.runs.presets import TRAIN_PRESETS
from hesm.runs.result import Result


def train(
    source: PathLike,
    *,
    data: Any = None,
    include: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    labels: str | None = None,
    group: str | None = None,
    trial: int | None = None,
    model: Callable[[dict[str, Any], int], Any] | None = None,
    choices: Mapping[str, Iterable[Any]] | None = None,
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
    """Train one architecture anew, and leave the model in a new run folder.

    From a run folder it takes the data, the network's size and the recipe, unless you give others.

    Args:
        source: A run folder, a file with an architecture such as a genotype, or that text itself.
        data: The images, in any form that `search` takes.
        include: Globs of the only files or folders to use.
        exclude: Globs of files or folders to leave out.
        labels: Where the labels are: "folders", "inner-folders", "names", a column, or a regex.
        group: A column, or a regex on file names, whose images stay in one split; or "none".
        trial: The number of one of the run's trials, to train in place of its winner.
        model: The function that builds the network, for a run that was given one.
        choices: That run's choices, if they held objects other than numbers and text.
        space: The name of the architecture's space. By default, the run's, or "darts".
        cells: Short for the option `network.cells`, in a space of cells.
        channels: Short for the option `network.channels`, in a space of cells.
        epochs: Passes over the training images. By default 30, or as many as `time` allows.
        batch_size: Images in a step.
        time: How long the whole run may take, in seconds or as text such as "30m".
        preset: "paper", for the recipe of DARTS.
        config: A TOML file of settings.
        options: Any settings, as `--set` takes them: `{"training.flip": True}`.
        seed: The seed of the first weights and of the batches.
        device: "auto", "cpu", "cuda" or "cuda:N".
        out: The folder to write, which must be new or empty. By default, a new one under `runs/`.
        tracking: Whether to log to MLflow.
        progress: Whether to show progress on standard error.

    Returns:
        The content of `result.json`.
    """
    run = Run(out, tracking, progress)
    origin = Origin.read(source, trial)
    given = {"data": None if is_name(data) else data, "model": model, "choices": choices}
    objects = {key: value for key, value in given.items() if value is not None}
    if missing := [x for x in ("model", "choices") if x in origin.objects and x not in objects]:
        raise InputError(
            f"The networks of {source} are built by your own code. Train from Python, with "
            f"hesm.train({str(source)!r}, {', '.join(f'{each}=...' for each in missing)})."
        )
    combined = combine(
        origin.layer(with_network=preset is None, with_selection=data is None),
        preset_layer(preset, TRAIN_PRESETS),
        file_layer(Path(config)) if config else {},
        {"data": data if is_name(data) else None, "space": space, "time": time, "seed": seed},
        {"include": include or None, "exclude": exclude or None, "labels": labels, "group": group},
        {"network.cells": cells, "network.channels": channels, "device": device},
        {"plan.winner_epochs": epochs, "training.batch_size": batch_size},
        options or {},
    )
    if combined.section("plan").get("winner_epochs") == 0:
        raise InputError("Training needs more than 0 epochs.")
    with run:
        from hesm.runner.training import train_on_images  # bad input need not wait for torch

        return train_on_images(run, combined, origin, objects)
