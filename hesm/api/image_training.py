"""Assembles and runs one architecture's training."""

import math
import time
from dataclasses import asdict
from typing import Any

from hesm.api.origin import Origin
from hesm.api.run import Run
from hesm.config import Config
from hesm.core import Measurement, derive_seed
from hesm.core.records import Outcome, Trial
from hesm.data import find
from hesm.images.fitting import Fitting
from hesm.images.plan import settle_recipe
from hesm.images.session import Session
from hesm.images.sizing import DARTS_SCALE, Size
from hesm.tracking.result import Result
from hesm.training import Device, Effort

DEFAULT_EPOCHS = 30


def train_on_images(run: Run, config: Config, origin: Origin, data: Any) -> Result:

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


def _fit(run: Run, session: Session, trial: Trial, steps: float, deadline: float | None) -> Outcome:

    fitting = Fitting(session.task, trial, None, session.data.validation, exact=True)
    seconds = math.inf
    if deadline:
        scored = len(session.data.validation) + len(session.data.test)
        closing = fitting.scoring_seconds(scored)
        seconds = deadline - time.monotonic() - closing
    fitting.train(
        Effort(steps, seconds),
        on_progress=lambda point: run.journal.write("curve", trial=0, **asdict(point)),
    )
    return fitting.outcome(session.limits.metrics(trial.architecture))
