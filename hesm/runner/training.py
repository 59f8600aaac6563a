"""Assembles and runs one architecture's training."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hesm.core import Architecture, Measurement, derive_seed
from hesm.core.journal import select
from hesm.core.records import Trial
from hesm.measurers.images.job import TrainingJob
from hesm.measurers.images.measurer import ImageMeasurer
from hesm.measurers.images.plan import PlanOptions
from hesm.measurers.images.schedule import Schedule
from hesm.nn import Stage
from hesm.runner.run import Run
from hesm.runner.session import ImageSession
from hesm.runner.timing import Timing
from hesm.runs.components import run_name
from hesm.runs.config import Config
from hesm.runs.origin import Origin
from hesm.runs.result import Result

DEFAULT_EPOCHS = 30
STAGE = "training"


def train_on_images(run: Run, config: Config, origin: Origin, objects: Mapping[str, Any]) -> Result:
    settings, plan = config.settings, PlanOptions.check(config.section("plan"), "plan")
    session = ImageSession(run, config, objects)
    architecture, timing = session.space.parse(origin.text), Timing(session)
    epochs = plan.winner_epochs or (None if settings.time else DEFAULT_EPOCHS)
    session.adapt(session.brief(timing.planned_seconds(), timing.check_time, epochs, architecture))
    space = session.space
    session.load(space.default_size(session.context))
    session.choose_recipe()
    excesses = session.limits().excesses(architecture).values()
    session.notes += [f"At this size the network has {each}." for each in excesses]
    if origin.digest not in (None, session.setup.data.digest):
        session.notes.append("The images differ from those of the original run.")

    stage = Stage(STAGE, 1.0, 1, epochs, measure=space.stages[-1].measure)
    speed = timing.measure(architecture, workers=1)
    with run.recording(
        run_name("train", source=session.catalogue.name, seed=settings.seed),
        session.document() | {"plan": {"winner_epochs": epochs}},
        **session.facts(space.network(architecture, session.context).description),
        levels=[STAGE],
        architecture=space.format(architecture),
        timings=timing.recorded,
        fills_time=epochs is None,
    ):
        measurer = session.start(Schedule([stage], {}, None, plan, speed, 1, STAGE), None)
        if not select(run.journal.events, "measurement"):
            _fit(session, measurer, architecture, timing.deadline())
        verdict = session.save(architecture, 0)
    return session.finish(0, verdict)


def _fit(
    session: ImageSession,
    measurer: ImageMeasurer,
    architecture: Architecture,
    deadline: float | None,
) -> None:
    journal, seed = session.run.journal, derive_seed(session.settings.seed, STAGE)
    journal.write("phase", name=STAGE, share=1.0, share_done=0.0, count=1, end=deadline)
    measurer.prepare(seed, None)
    trial = Trial(0, 0, architecture, 0, None, seed)
    trial = replace(trial, allowance=deadline and max(deadline - journal.elapsed, 0.0))
    job = measurer.job(trial)
    if isinstance(job, TrainingJob):
        job = replace(job, plan=replace(job.plan, seed=seed))
    outcome = measurer.measure(trial, job)
    measurer.record(measurement := Measurement.of(trial, outcome), outcome.weights)
    text = session.space.format(architecture)
    journal.write("measurement", **measurement.as_event(text), final=True)
