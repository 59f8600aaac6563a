"""Assembles and runs one architecture's training."""

import math
from typing import Any

from hesm.api.components import run_name
from hesm.api.origin import Origin
from hesm.api.run import Run
from hesm.config import Config
from hesm.core import Architecture, Measurement, derive_seed
from hesm.core.journal import select
from hesm.core.records import Trial
from hesm.data import find
from hesm.images.plan import settle_recipe
from hesm.images.session import Session
from hesm.images.sizing import DARTS_SCALE, Size
from hesm.images.trainer import Brief, Trainer
from hesm.tracking.result import Result
from hesm.tracking.stored import CHECKPOINTS
from hesm.training import Device, Effort

DEFAULT_EPOCHS = 30


def train_on_images(run: Run, config: Config, origin: Origin, data: Any) -> Result:
    settings = config.settings
    space, architecture = origin.parse(config)
    device = Device.choose(settings.device, config.training.precision)
    catalogue = find(settings.data if data is None else data)
    recipe = settle_recipe(config.training, catalogue, device.place.type)
    size = Size(DARTS_SCALE, catalogue.native_shape, config.network)
    seconds = run.seconds(settings.time, logs_model=True)
    deadline = run.deadline(seconds)
    session = Session.open(config, space, catalogue, size, recipe, device, deadline, run.terminal)

    epochs = config.plan.winner_epochs or (None if seconds else DEFAULT_EPOCHS)
    name, space_options = config.choice("space")
    document = settings.model_dump() | {"data": catalogue.name} | session.settled()
    document |= {"space": {"name": name, **space_options}, "plan": {"winner_epochs": epochs}}
    facts: dict[str, Any] = session.facts() | {
        "levels": ["training"],
        "architecture": space.format(architecture),
    }
    facts["objects"] = ["data"] * (data is not None)
    excesses = session.limits.excesses(architecture).values()
    facts["notes"] = [*facts["notes"], *(f"At this size the network has {x}." for x in excesses)]
    if origin.digest not in (None, session.data.digest):
        facts["notes"] += ["The images differ from those of the original run."]
    label = run_name("train", source=catalogue.name, seed=settings.seed)
    with run.recording(label, document, **facts):
        session.begin(run.folder / CHECKPOINTS, run.journal)
        if not select(run.journal.events, "measurement"):
            steps = max(round(epochs * session.task.epoch_steps), 1) if epochs else math.inf
            _fit(run, session, architecture, steps, seconds)
        verdict = session.conclude(architecture, 0, run.folder)
    result = run.finish(0, **verdict)
    session.keeper.tidy()
    return result


def _fit(
    run: Run, session: Session, architecture: Architecture, steps: float, seconds: float | None
) -> None:
    settings, journal = session.config.settings, run.journal
    journal.write("phase", name="training", share=1.0, share_done=0.0, count=1)
    allowance = seconds and max(seconds - journal.elapsed, 0.0)
    trial = Trial(0, 0, architecture, 0, None, derive_seed(settings.seed, "training"), allowance)
    costs = session.limits.metrics(architecture)
    brief = Brief(
        session.task.stack,
        Effort(steps),
        trial.seed,
        costs,
        checkpoint=session.keeper.place(session.task, trial),
        is_last=True,
        fills_time=True,
    )
    outcome = Trainer(session.task, settings.device, session.keeper.watch).measure(trial, brief)
    session.keeper.save(0, outcome.weights or {})
    text = session.task.space.format(architecture)
    journal.write("measurement", **Measurement.of(trial, outcome).as_event(text), final=True)
