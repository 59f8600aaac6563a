"""Assembles and runs a search on a table or on the user's objective."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hesm.api.components import Components
from hesm.api.run import Run
from hesm.config import Config, Settings
from hesm.core import InputError
from hesm.core.loop import Method, search
from hesm.core.measuring import Measurer
from hesm.data.cache import digest
from hesm.tables import Table
from hesm.tables.objective import Menu, ObjectiveMeasurer
from hesm.tables.sheets import CHOICES, open_table
from hesm.tables.table import TableMeasurer
from hesm.tracking.result import Result
from hesm.workers import open_site

DEFAULT_TRIALS = 50
IMAGE_SETTINGS = ("data", "max_flops", "max_latency")
IMAGE_ONLY = {"data", "split_seed", "device", "checkpoint_interval"}


def table_measurer(table: Table, settings: Settings) -> TableMeasurer:
    settings.refuse(IMAGE_SETTINGS + ("max_params",) * (not table.first.params), table.name)
    return TableMeasurer(table, settings.minimize, settings.max_params)


def search_table(run: Run, config: Config, components: Components) -> Result:
    table = open_table(config)
    method = components.method(table.space, **table.space_options)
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
    menu = Menu(choices)
    choices = menu.values  # the user's may be iterators
    if not callable(objective):
        raise InputError("Choices need an objective: a function from a mapping to a score.")
    if config.choice("space", CHOICES)[0] != CHOICES:
        raise InputError("The choices are the space. Name no other.")
    config.settings.refuse((*IMAGE_SETTINGS, "max_params", "score", "columns"), "an objective")
    method = components.method(CHOICES, values=menu.labels)
    space: Any = method.space
    measurer = ObjectiveMeasurer(objective, menu, space, config.settings.minimize)
    objects = ["objective", *["choices"] * menu.has_objects, *components.unnamed]
    facts = {"metric": "score", "digest": digest(repr(menu.labels)), "objects": objects}
    facts["objective"] = getattr(objective, "__name__", type(objective).__name__)
    return _search(run, config.settings, components, method, measurer, choices, **facts)


def _search(
    run: Run,
    settings: Settings,
    components: Components,
    method: Method,
    measurer: Measurer,
    choices: Any = None,
    **facts: Any,
) -> Result:
    settings = settings.bounded(DEFAULT_TRIALS)
    document = settings.model_dump(exclude=IMAGE_ONLY) | components.sections
    budget = settings.budget(run.seconds(settings.time, False))
    name = components.label(settings.table or facts["objective"], settings.seed)
    with open_site(settings.ray, settings.workers) as site, site.executor(measurer) as executor:
        document["workers"] = executor.workers
        with run.recording(name, document, levels=["search"], **facts):
            winner = search(method, measurer, budget, settings.seed, run.journal, executor)
    return with_mapping(run.finish(winner.trial), document, choices)


def with_mapping(result: Result, config: Mapping[str, Any], choices: Any) -> Result:
    """In a space of choices, the winner is a mapping, of the user's own objects if we have them."""
    if config["space"]["name"] != CHOICES:
        return result
    mapping = Menu(choices or config["space"]["values"]).read(result.best.text)
    return replace(result, best=replace(result.best, architecture=mapping))
