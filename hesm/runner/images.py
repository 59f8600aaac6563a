"""Assembles and runs a search on images."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hesm.core import SearchError, derive_rng
from hesm.core.journal import select
from hesm.core.loop import search
from hesm.measurers.images.schedule import SHORT_WINNER_STEPS, Resources, Schedule, make_schedule
from hesm.measurers.images.trainer import Trainer
from hesm.runner.auto import has_update_rule, possible_spaces
from hesm.runner.opening import better_of, first_available
from hesm.runner.run import Run
from hesm.runs.config import Config
from hesm.runs.result import Result
from hesm.training.device import torch_threads
from hesm.workers import open_backend

SAMPLE_SIZE = 200  # random architectures, to see whether the space has only a few


def search_images(run: Run, config: Config, objects: Mapping[str, Any]) -> Result:
    config.settings.refuse(("score", "columns", "minimize"), "images")
    opening, rivals = first_available(run, possible_spaces(config, objects), objects)
    rivals = () if has_update_rule(config) else rivals
    settings = config.settings

    with open_backend(settings.ray, settings.workers, settings.device != "cpu") as backend:
        opening.load()
        for rival in rivals:
            opening = better_of(opening, rival, objects)
        session, timing, typical = opening.session, opening.timing, opening.typical
        session.choose_recipe()
        space, settings = session.space, session.settings
        workers = backend.workers or timing.default_workers(typical)
        speed, spec = timing.measure(typical, workers), space.network(typical, session.context)
        rng = derive_rng(0, "sample")
        sample = {space.sample(rng) for _ in range(SAMPLE_SIZE)}
        resources = Resources(
            seconds=timing.planned_seconds(),
            is_deadline=bool(settings.time),
            trials=settings.trials,
            architectures=len(sample) if len(sample) < SAMPLE_SIZE / 4 else math.inf,
            workers=workers,
            epoch_steps=len(session.setup.data.train) / spec.recipe.batch_size,
        )
        schedule = make_schedule(
            space.stages, opening.plan, resources, speed, bool(config.section("supernet"))
        )
        session.notes += schedule.notes

        descriptions = {space.network(each, session.context).description for each in sample}
        description = spec.description if len(descriptions) == 1 else space.description
        document = session.document() | {"workers": workers, "plan": schedule.settled(space.stages)}
        with run.recording(
            session.components.label(session.catalogue.name, settings.seed),
            document,
            **session.facts(description, workers),
            set_by_clock=_not_given(document, config) if settings.time else [],
            levels=[each.name for each in schedule.stages if not each.pretrain],
            timings=timing.recorded,
            expected_trials=schedule.expected_trials,
            fills_time=bool(settings.time) and schedule.stages[-1].epochs is None,
        ):
            measurer = session.start(schedule, opening.supernet)
            # A candidate may be what kills the process. In a worker, it fails alone.
            isolates = bool(run.stored and run.stored.died_twice_at_one_trial)
            backend = replace(backend, workers=workers, isolates=isolates)
            trainer, gpus = Trainer(space, settings.device), session.device.visible_gpus()
            # The loop itself gets one thread: idle ones spin, and would halve the workers' speed.
            with backend.executor(trainer, gpus) as executor, torch_threads(1):
                budget = settings.budget(
                    timing.deadline(), run.journal.events[0]["expected_trials"]
                )
                winner = search(
                    opening.method, measurer, budget, settings.seed, run.journal, executor
                )
            _check_winner(run, schedule, winner.level, measurer.has_full_size(winner))
            verdict = session.save(winner.architecture, winner.trial)
    return session.finish(winner.trial, verdict)


def _not_given(document: Mapping[str, Any], config: Config) -> list[str]:
    return [
        f"{section}.{option}"
        for section in ("space", "network", "plan")
        for option in document[section]
        if option not in config.section(section)
    ]


def _check_winner(run: Run, schedule: Schedule, level: int, has_full_size: bool) -> None:
    """Never ship a network that has had only a candidate's short training."""
    last = select(run.journal.events, "measurement")[-1]
    stages = [each for each in schedule.stages if not each.pretrain]
    if not has_full_size or (stages[-1].entrants and not stages[level].entrants):
        raise SearchError(f"Every long training failed. The last error: {last['error']}")
    if (
        schedule.speed
        and stages[-1].epochs is None
        and last["metrics"].get("steps", 0) < SHORT_WINNER_STEPS
    ):
        run.journal.write(
            "note",
            text=f"The time allowed the winner only {last['metrics'].get('steps', 0)} steps. "
            "`hesm train` with more time is likely to do better.",
        )
