"""Assembles and runs a search on images."""

from dataclasses import asdict
from typing import Any

from hesm.api.components import Components
from hesm.api.run import Run
from hesm.config import Config
from hesm.core.loop import Search
from hesm.core.measuring import InProcess
from hesm.core.records import Budget
from hesm.data import find
from hesm.images import plan as planning
from hesm.images.limits import shrink_to_limits
from hesm.images.measurer import ImageMeasurer
from hesm.images.session import Session, trainable
from hesm.images.sizing import SPEEDS, largest_size
from hesm.tracking.result import Result
from hesm.training import Device


def search_images(run: Run, config: Config, components: Components, data: Any) -> Result:
    settings = config.settings.bounded(planning.DEFAULT_TRIALS)
    settings.refuse(("score", "columns", "minimize"), "images")
    method = components.method()
    space = trainable(method.space, config)
    supernet = components.build("supernet", default=space.supernet)
    device = Device.choose(settings.device, config.training.precision)
    catalogue = find(settings.data if data is None else data)

    images, speed = catalogue.train_count, SPEEDS[device.place.type]
    recipe = planning.settle_recipe(config.training, catalogue, device.place.type)
    seconds = planning.nominal_seconds(settings, images)
    affordable = planning.affordable_step_seconds(seconds, images, recipe.batch_size)
    size = largest_size(
        catalogue.native_shape, config.network, speed, recipe.batch_size, affordable
    )
    size = shrink_to_limits(size, settings, space, len(catalogue.classes))

    deadline = run.deadline(settings.time, logs_model=True)
    session = Session.open(config, space, catalogue, size, recipe, device, deadline, run.terminal)
    step_seconds = size.step_seconds(speed, recipe.batch_size)
    plan = planning.make_plan(config.plan, settings, seconds, step_seconds, session.epoch_steps)
    measurer = ImageMeasurer(
        session.task,
        plan,
        session.limits,
        supernet if plan.steps["supernet"] else None,
        on_curve=lambda trial, point: run.journal.write("curve", trial=trial, **asdict(point)),
    )

    document = settings.model_dump() | {"data": catalogue.name} | components.sections
    document |= session.settled() | {"plan": plan.settled()}
    levels = [level.name for level in measurer.levels]
    with run.recording(components.label(settings.seed), document, levels=levels, **session.facts()):
        budget = Budget(settings.trials, settings.generations, deadline)
        search = Search(method, measurer, InProcess(measurer), run.journal, budget, settings.seed)
        winner = search.run()
        model, test_score = session.conclude(winner.architecture, measurer.leading_weights)
        run.keep_model(model)
    return run.finish(winner.trial, test_score=test_score)
