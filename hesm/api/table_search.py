"""Assembles and runs a search on a table or on the user's objective."""

from dataclasses import replace
from typing import Any

from hesm.api.components import Components
from hesm.api.run import Run
from hesm.config import Config, Settings
from hesm.core import InputError, Measurement
from hesm.core.loop import Method, Search
from hesm.core.measuring import InProcess, Measurer
from hesm.core.records import Budget
from hesm.tables import Table
from hesm.tables.objective import Menu, ObjectiveMeasurer
from hesm.tables.sheets import CHOICES, open_table
from hesm.tables.table import TableMeasurer
from hesm.tracking.result import Result

DEFAULT_TRIALS = 50
IMAGE_SETTINGS = ("data", "max_flops", "max_latency")


def table_measurer(table: Table, settings: Settings) -> TableMeasurer:
    settings.refuse(IMAGE_SETTINGS + ("max_params",) * (not table.first.params), table.name)
    return TableMeasurer(table, settings.minimize, settings.max_params)


def search_table(run: Run, config: Config, components: Components) -> Result:
    table = open_table(config)
    method = components.method(table.space, **table.space_options)
    result, winner = _search(
        run,
        config.settings.model_copy(update={"table": table.name}),
        components,
        method,
        table_measurer(table, config.settings),
        metric=table.metric,
        source=f"Table: {table.name}, with {len(table.records):,} architectures",
        simulated=table.first.seconds > 0,
        notes=list(table.notes),
    )
    if table.space != CHOICES:
        return result
    return _with_mapping(result, Menu(table.space_options["values"]), winner)


def search_objective(
    run: Run, config: Config, components: Components, choices: Any, objective: Any
) -> Result:
    menu = Menu(choices)
    if not callable(objective):
        raise InputError("Choices need an objective: a function from a mapping to a score.")
    if config.choice("space", CHOICES)[0] != CHOICES:
        raise InputError("The choices are the space. Name no other.")
    config.settings.refuse((*IMAGE_SETTINGS, "max_params", "score", "columns"), "an objective")
    method = components.method(CHOICES, values=menu.labels)
    space: Any = method.space
    measurer = ObjectiveMeasurer(objective, menu, space, config.settings.minimize)
    result, winner = _search(run, config.settings, components, method, measurer, metric="score")
    return _with_mapping(result, menu, winner)


def _search(
    run: Run,
    settings: Settings,
    components: Components,
    method: Method,
    measurer: Measurer,
    **facts: Any,
) -> tuple[Result, Measurement]:
    settings = settings.bounded(DEFAULT_TRIALS)
    document = settings.model_dump(exclude={"data", "split_seed", "device"}) | components.sections
    budget = Budget(settings.trials, settings.generations, run.deadline(settings.time, False))
    with run.recording(components.label(settings.seed), document, levels=["search"], **facts):
        search = Search(method, measurer, InProcess(measurer), run.journal, budget, settings.seed)
        winner = search.run()
    return run.finish(winner.trial), winner


def _with_mapping(result: Result, menu: Menu, winner: Measurement) -> Result:
    return replace(
        result, best=replace(result.best, architecture=menu.mapping(winner.architecture))
    )
