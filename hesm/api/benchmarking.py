"""`hesm.benchmark`."""

import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from hesm.api.components import OBJECT_KINDS, Components, is_name
from hesm.api.folder import NewFolder, PathLike
from hesm.api.table_search import table_measurer
from hesm.bench.parallel import in_parallel
from hesm.bench.ranking import Ranking, taus
from hesm.bench.regret import Curve, Trace, trace
from hesm.bench.report import Report
from hesm.bench.tracking import track
from hesm.config import Config, combine
from hesm.config.layers import preset_layer
from hesm.config.presets import SEARCH_PRESETS
from hesm.core import InputError
from hesm.core.loop import Method
from hesm.core.records import Budget
from hesm.core.registry import installed
from hesm.tables.sheets import open_table
from hesm.tables.table import Table
from hesm.tracking.terminal import Terminal

REPORT_FILE, FIGURE_FILE = "bench.json", "bench.png"


@dataclass(frozen=True)
class Entrant:
    """One way of searching on one table."""

    config: Config
    objects: Mapping[str, Any]
    preset: str | None

    def method(self, table: Table) -> tuple[Method, dict[str, Any]]:
        """New components, and their sections of a config file."""
        components = Components(self.config, self.objects)
        return components.method(table.space, **table.space_options), components.sections

    def search(self, seeds: Sequence[int]) -> list[Trace]:
        table, settings = open_table(self.config), self.config.settings
        measurer = table_measurer(table, settings)
        budget = Budget(settings.trials, settings.generations)
        return [trace(self.method(table)[0], measurer, budget, seed) for seed in seeds]

    def rank(self, seeds: Sequence[int]) -> list[list[float]]:
        table = open_table(self.config)
        measurer = table_measurer(table, self.config.settings)
        return [taus(table, self.method(table)[0], measurer, seed) for seed in seeds]


def benchmark(
    tables: Any = "nb201:cifar10",
    *,
    surrogates: Any = (),
    evaluators: Any = (),
    optimizers: Any = (),
    presets: Any = (),
    score: str | None = None,
    columns: str | Sequence[str] | None = None,
    minimize: bool | None = None,
    space: str | None = None,
    options: Mapping[str, Any] | None = None,
    trials: int = 100,
    seeds: int = 20,
    seed: int = 0,
    workers: int | None = None,
    out: PathLike | None = None,
    tracking: bool = True,
    progress: bool = True,
) -> Report:
    """Search each table with every combination of the presets and components, over many seeds.

    Each of the first five arguments is one item or a list. Components are names or objects, as in
    `search`. An option goes to the components that have it. The seeds count up from `seed`.
    """
    new_folder = NewFolder(out)
    if seeds < 2 or (workers is not None and workers < 1):
        raise InputError("A benchmark needs at least 2 seeds, for its intervals, and 1 worker.")
    common = {"score": score, "columns": columns, "minimize": minimize, "space": space}
    lists = map(_listed, (tables or "nb201:cifar10", presets, surrogates, evaluators, optimizers))
    entrants = _entrants(itertools.product(*lists), common | {"trials": trials}, options or {})

    opened: dict[str, Table] = {}
    searchers: dict[tuple[str, str], Entrant] = {}
    rankers: dict[tuple[str, str], Entrant] = {}
    documents = {}
    for entrant in entrants:
        table = open_table(entrant.config)
        table_measurer(table, entrant.config.settings)  # refuses what does not apply
        _, sections = entrant.method(table)
        opened[table.name] = table
        method, surrogate = _labels(entrant.preset, sections)
        while searchers.setdefault((table.name, method), entrant) is not entrant:
            method, surrogate = f"{method}'", surrogate and f"{surrogate}'"
        documents[table.name, method] = {"table": table.name, "seeds": seeds, **sections}
        if surrogate:
            rankers.setdefault((table.name, surrogate), entrant)

    folder, numbers = new_folder.claim("bench", REPORT_FILE), list(range(seed, seed + seeds))
    with Terminal(progress) as terminal:
        work = [each.search for each in searchers.values()] + [x.rank for x in rankers.values()]
        done = iter(in_parallel(work, numbers, workers, terminal))
        curves = [Curve.of(name, label, next(done)) for name, label in searchers]
        rankings = [Ranking.of(opened[name], label, next(done)) for name, label in rankers]
        metrics = {name: table.metric for name, table in opened.items()}
        report = Report(numbers, metrics, curves, rankings, str(folder))
        (folder / REPORT_FILE).write_text(json.dumps(asdict(report), indent=2) + "\n")
        report.draw(folder / FIGURE_FILE)
        if tracking and (problem := track(report, documents, folder / FIGURE_FILE)):
            terminal({"event": "note", "text": problem})
    return report


def _listed(given: Any) -> list[Any]:
    return (list(given) or [None]) if isinstance(given, list | tuple) else [given]


def _entrants(
    combinations: Any, common: dict[str, Any], options: Mapping[str, Any]
) -> list[Entrant]:
    entrants, used = [], set()
    for table, preset, *components in combinations:
        given = dict(zip(OBJECT_KINDS, components, strict=True))
        names = {kind: each for kind, each in given.items() if is_name(each)}
        objects = {kind: each for kind, each in given.items() if kind not in names}
        layers = preset_layer(preset, SEARCH_PRESETS), {"table": table}, common, names
        config = combine(*layers)
        own = {key: value for key, value in options.items() if _applies(key, config)}
        used |= set(own)
        entrants.append(Entrant(combine(*layers, own), objects, preset))
    if unused := {key: options[key] for key in options if key not in used}:
        # Building the first entrant with them gives the error that names the valid options.
        entrants.insert(0, Entrant(combine(*layers, unused), {}, None))
    return entrants


def _applies(key: str, config: Config) -> bool:
    kind, _, option = key.partition(".")
    if kind not in OBJECT_KINDS:
        return True
    return option in installed().load(kind, config.choice(kind)[0]).Options.model_fields


def _labels(preset: str | None, sections: Mapping[str, Any]) -> tuple[str, str | None]:
    """Of the method, and of its surrogate if it asks one."""
    surrogate, evaluator, optimizer = (sections[kind]["name"] for kind in OBJECT_KINDS)
    if evaluator == "precise":
        surrogate = None
    suffix = " (paper)" if preset == "paper" else ""
    method = " ".join(filter(None, (surrogate, evaluator, optimizer)))
    return method + suffix, surrogate and surrogate + suffix
