"""Assembles and runs a search on a table or on the user's objective."""

import math
from dataclasses import replace
from typing import Any

from hesm.core import InputError
from hesm.core.loop import Method, search
from hesm.core.measurer import Measurer
from hesm.data.cache import digest
from hesm.measurers.fingerprint import fingerprint, name_of
from hesm.measurers.objective import ObjectiveMeasurer
from hesm.runner.choices import choices_space, with_mapping
from hesm.runner.run import Run
from hesm.runs.components import Components
from hesm.runs.config import Config
from hesm.runs.result import Result
from hesm.runs.settings import Settings
from hesm.runs.tables import IMAGE_SETTINGS, open_table, table_measurer
from hesm.workers import open_backend

DEFAULT_TRIALS = 50
IMAGE_ONLY = {"data", "split_seed", "device", "checkpoint_interval"}


def search_table(run: Run, config: Config, components: Components) -> Result:
    table = open_table(config)
    method = components.method(components.space(table.space, **table.space_options))
    return _search(
        run,
        config.settings.model_copy(update={"table": table.name}),
        components,
        method,
        table_measurer(table, config.settings),
        metric=table.metric,
        source=f"Table: {table.name}, with {len(table.records):,} architectures",
        simulated=table.first.seconds > 0,
        notes=list(table.notes),
        digest=digest(repr((table.space_options, sorted(table.truth.items())))),
        objects=components.unnamed,
    )


def search_objective(
    run: Run, config: Config, components: Components, choices: Any, objective: Any
) -> Result:
    if not callable(objective):
        raise InputError(
            "Choices need an `objective`, which is a function from a mapping to a score, or a "
            "`model`, which is a function from a mapping and a number of classes to a module."
        )
    space, values = choices_space(config, components, choices)
    config.settings.refuse((*IMAGE_SETTINGS, "max_params", "score", "columns"), "an objective")
    return _search(
        run,
        config.settings,
        components,
        components.method(space),
        ObjectiveMeasurer(objective, values, space, config.settings.minimize),
        values.values,
        metric="score",
        digest=digest(repr(values.labels)),
        objects=["objective", *["choices"] * values.has_objects, *components.unnamed],
        objective=name_of(objective),
        fingerprint=fingerprint(objective),
    )


def _search(
    run: Run,
    settings: Settings,
    components: Components,
    method: Method,
    measurer: Measurer,
    choices: Any = None,
    **facts: Any,
) -> Result:
    settings = settings.with_default_budget(DEFAULT_TRIALS)
    document = settings.model_dump(exclude=IMAGE_ONLY) | components.sections
    # Only the user knows how long their function may take.
    budget = settings.budget(run.deadline(settings.time))
    budget = replace(budget, trial_seconds=settings.trial_timeout or math.inf)
    name = components.label(settings.table or facts["objective"], settings.seed)
    with (
        open_backend(settings.ray, settings.workers) as backend,
        backend.executor(measurer) as executor,
    ):
        document["workers"] = backend.workers or 1
        with run.recording(name, document, levels=["search"], **facts):
            winner = search(method, measurer, budget, settings.seed, run.journal, executor)
    return with_mapping(run.finish(winner.trial), document, choices)
