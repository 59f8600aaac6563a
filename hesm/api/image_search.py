"""Assembles and runs a search on images."""

from dataclasses import replace
from typing import Any

from hesm.api.components import Components
from hesm.api.run import Run
from hesm.config import Config
from hesm.core import SearchError
from hesm.core.journal import select
from hesm.core.loop import search
from hesm.data import find
from hesm.images import plan as planning
from hesm.images.limits import shrink_to_limits
from hesm.images.measurer import ImageMeasurer
from hesm.images.session import Session, trainable
from hesm.images.sizing import SPEEDS, largest_size
from hesm.tracking.result import Result
from hesm.tracking.stored import CHECKPOINTS
from hesm.training import Device
from hesm.workers import open_site


def search_images(run: Run, config: Config, components: Components, data: Any) -> Result:
    settings = config.settings.bounded(planning.DEFAULT_TRIALS)
    settings.refuse(("score", "columns", "minimize"), "images")
    method = components.method()
    space = trainable(method.space, config)
    supernet = components.build("supernet", default=space.supernet)
    device = Device.choose(settings.device, config.training.precision)
    catalogue = find(settings.data if data is None else data)

    images, speed = catalogue.train_count, SPEEDS[device.place.type].times(space.step_cost)
    recipe = planning.settle_recipe(config.training, catalogue, device.place.type)
    nominal = planning.nominal_seconds(settings, images)
    affordable = planning.affordable_step_seconds(nominal, images, recipe.batch_size)
    size = largest_size(
        catalogue.native_shape, config.network, speed, recipe.batch_size, affordable
    )
    if not run.stored:
        size = shrink_to_limits(size, settings, space, len(catalogue.classes))
    search_size = size.for_search()
    trial_step, final_step = (x.step_seconds(speed, recipe.batch_size) for x in (search_size, size))
    seconds = run.seconds(settings.time, logs_model=True)
    deadline = run.deadline(seconds)

    with open_site(settings.ray, settings.workers, settings.device != "cpu") as site:
        session = Session.open(
            config, space, catalogue, size, recipe, device, deadline, run.terminal
        )
        workers = site.workers or planning.workers_for(device, nominal, final_step)
        # A candidate may be what kills the process. In a worker, it fails alone.
        isolates = bool(run.stored and run.stored.died_twice_at_one_trial)
        site, task = replace(site, workers=workers, isolates=isolates), session.task
        pace = planning.Pace(nominal, trial_step, final_step, task.epoch_steps, workers)
        wants_supernet = any("supernet" in layer for layer in config.layers)
        plan = planning.make_plan(config.plan, settings, pace, wants_supernet)
        measurer = ImageMeasurer(
            task,
            search_size.stack(task.stack.classes, task.stack.colours, task.stack.auxiliary),
            plan,
            session.limits,
            supernet if plan.steps["supernet"] else None,
            session.keeper,
            settings.device,
        )

        document = settings.model_dump() | {"data": catalogue.name, "workers": site.workers}
        document |= components.sections | session.settled() | {"plan": plan.settled()}
        facts = session.facts(workers) | {"levels": [level.name for level in measurer.levels]}
        facts["objects"] = ["data"] * (data is not None) + components.unnamed
        facts["notes"] = [*facts["notes"], *plan.notes]
        with run.recording(components.label(catalogue.name, settings.seed), document, **facts):
            session.begin(run.folder / CHECKPOINTS, run.journal)
            with site.executor(measurer, device.visible_gpus()) as executor:
                budget = settings.budget(seconds)
                winner = search(method, measurer, budget, settings.seed, run.journal, executor)
            if not measurer.has_full_size(winner):
                error = select(run.journal.events, "measurement")[-1]["error"]
                raise SearchError(f"Every training at full size failed. The last error: {error}")
            verdict = session.conclude(winner.architecture, winner.trial, run.folder)
    result = run.finish(winner.trial, **verdict)
    session.keeper.tidy()
    return result
