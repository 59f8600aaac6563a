"""`hesm.train`."""

import math
import os
import time as clock
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hesm.api.origin import Origin
from hesm.api.run import Run
from hesm.config import Config, combine
from hesm.config.layers import file_layer, preset_layer
from hesm.config.presets import TRAIN_PRESETS
from hesm.core import InputError, Measurement, derive_seed
from hesm.core.records import Outcome, Trial
from hesm.tracking.result import Result

PathLike = str | os.PathLike[str]

DEFAULT_EPOCHS = 30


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
    is_named = isinstance(data, str | os.PathLike)
    combined = combine(
        origin.layer(with_network=preset is None),
        preset_layer(preset, TRAIN_PRESETS),
        file_layer(Path(config)) if config else {},
        {"data": data if is_named else None, "space": space, "time": time, "seed": seed},
        {"network.cells": cells, "network.channels": channels, "device": device},
        {"plan.winner_epochs": epochs, "training.batch_size": batch_size},
        options or {},
    )
    if combined.plan.winner_epochs == 0:
        raise InputError("Training needs more than 0 epochs.")
    with run.terminal:
        return _train(run, combined, origin, None if is_named else data)


def _train(run: Run, config: Config, origin: Origin, data: Any) -> Result:
    from hesm.data import find
    from hesm.images.plan import settle_recipe
    from hesm.images.session import Session
    from hesm.images.sizing import DARTS_SCALE, Size
    from hesm.training import Device

    settings = config.settings
    space, architecture = origin.parse(config)
    device = Device.choose(settings.device, config.training.precision)
    catalogue = find(settings.data if data is None else data)
    recipe = settle_recipe(config.training, catalogue, device.place.type)
    size = Size(DARTS_SCALE, catalogue.native_shape, config.network)
    deadline = run.deadline(settings.time, logs_model=True)
    session = Session.open(config, space, catalogue, size, recipe, device, deadline, run.terminal)

    epochs = config.plan.winner_epochs or (None if deadline else DEFAULT_EPOCHS)
    name, space_options = config.choice("space")
    document = settings.model_dump() | {"data": catalogue.name} | session.settled()
    document |= {"space": {"name": name, **space_options}, "plan": {"winner_epochs": epochs}}
    with run.recording(
        f"train-seed{settings.seed}", document, levels=["training"], **session.facts()
    ):
        for excess in session.limits.excesses(architecture).values():
            run.journal.write("note", text=f"At this size the network has {excess}.")
        if origin.digest not in (None, session.data.digest):
            run.journal.write("note", text="The images differ from those of the original run.")
        run.journal.write("phase", name="training", share=1.0, share_done=0.0, count=1)
        trial = Trial(0, 0, architecture, 0, None, derive_seed(settings.seed, "training"), None)
        steps = max(round(epochs * session.epoch_steps), 1) if epochs else math.inf
        outcome = _fit(run, session, trial, steps, deadline)
        event = Measurement.of(trial, outcome).as_event(space.format(architecture))
        run.journal.write("measurement", **event, final=True)
        model, test_score = session.conclude(architecture, outcome.weights or {})
        run.keep_model(model)
    return run.finish(0, test_score=test_score)


def _fit(run: Run, session: Any, trial: Trial, steps: float, deadline: float | None) -> Outcome:
    from hesm.images.fitting import Fitting
    from hesm.training import Effort

    fitting = Fitting(session.task, trial, None, session.data.validation, exact=True)
    seconds = math.inf
    if deadline:
        scored = len(session.data.validation) + len(session.data.test)
        closing = fitting.scoring_seconds(scored)
        seconds = deadline - clock.monotonic() - closing
    fitting.train(
        Effort(steps, seconds),
        on_progress=lambda point: run.journal.write("curve", trial=0, **asdict(point)),
    )
    return fitting.outcome(session.limits.metrics(trial.architecture))
