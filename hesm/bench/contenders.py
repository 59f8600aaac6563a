"""The ways of searching that a benchmark sets side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hesm.bench.ranking import taus
from hesm.bench.regret import Trace, trace
from hesm.core.loop import Method
from hesm.core.records import Budget
from hesm.core.registry import installed
from hesm.measurers.tables.table import Table
from hesm.runs.components import OBJECT_KINDS, Components, is_name
from hesm.runs.config import Config, combine, preset_layer
from hesm.runs.migrations import migrate_options
from hesm.runs.presets import SEARCH_PRESETS
from hesm.runs.tables import open_table, table_measurer


@dataclass(frozen=True)
class Contender:
    """One way of searching on one table."""

    config: Config
    objects: Mapping[str, Any]
    preset: str | None

    def method(self, table: Table) -> tuple[Method, dict[str, Any]]:
        """New components, and their sections of a config file."""
        components = Components(self.config, self.objects)
        space = components.space(table.space, **table.space_options)
        return components.method(space), components.sections

    def search(self, seeds: Sequence[int]) -> list[Trace]:
        table, settings = open_table(self.config), self.config.settings
        measurer = table_measurer(table, settings)
        budget = Budget(settings.trials, settings.generations)
        return [trace(self.method(table)[0], measurer, budget, seed) for seed in seeds]

    def rank(self, seeds: Sequence[int]) -> list[list[float]]:
        table = open_table(self.config)
        measurer = table_measurer(table, self.config.settings)
        return [taus(table, self.method(table)[0], measurer, seed) for seed in seeds]


def assemble(
    combinations: Any, common: dict[str, Any], options: Mapping[str, Any]
) -> list[Contender]:
    """One for each (table, preset, surrogate, evaluator, optimizer)."""
    contenders, used = [], set()
    for table, preset, *components in combinations:
        given = dict(zip(OBJECT_KINDS, components, strict=True))
        names = {kind: each for kind, each in given.items() if is_name(each)}
        objects = {kind: each for kind, each in given.items() if kind not in names}
        layers = preset_layer(preset, SEARCH_PRESETS), {"table": table}, common, names
        config = combine(*layers)
        own = {key: value for key, value in options.items() if _applies(key, config)}
        used |= set(own)
        contenders.append(Contender(combine(*layers, own), objects, preset))
    if unused := {key: options[key] for key in options if key not in used}:
        # Building the first contender with them gives the error that names the valid options.
        contenders.insert(0, Contender(combine(*layers, unused), {}, None))
    return contenders


def _applies(key: str, config: Config) -> bool:
    kind, _, option = key.partition(".")
    if kind not in OBJECT_KINDS:
        return True
    name, _ = config.choice(kind)
    declared = installed().load(kind, name).Options.model_fields
    return migrate_options(name, {option: None}).keys() <= declared.keys()


def labels(preset: str | None, sections: Mapping[str, Any]) -> tuple[str, str | None]:
    """Of the method, and of its surrogate if it asks one."""
    surrogate, evaluator, optimizer = (sections[kind]["name"] for kind in OBJECT_KINDS)
    if evaluator == "precise":
        surrogate = None
    suffix = " (paper)" if preset == "paper" else ""
    method = " ".join(filter(None, (surrogate, evaluator, optimizer)))
    return method + suffix, surrogate and surrogate + suffix
