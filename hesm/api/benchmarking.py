"""`hesm.benchmark`."""

import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from hesm.api.entrants import Entrant, assemble, labels
from hesm.api.folder import NewFolder, PathLike
from hesm.api.table_search import table_measurer
from hesm.bench.parallel import in_parallel
from hesm.bench.ranking import Ranking
from hesm.bench.regret import Curve
from hesm.bench.report import Report
from hesm.bench.tracking import track
from hesm.core import InputError
from hesm.tables.sheets import open_table
from hesm.tables.table import Table
from hesm.tracking.terminal import Terminal

REPORT_FILE, FIGURE_FILE = "bench.json", "bench.png"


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
    entrants = assemble(itertools.product(*lists), common | {"trials": trials}, options or {})

    opened: dict[str, Table] = {}
    searchers: dict[tuple[str, str], Entrant] = {}
    rankers: dict[tuple[str, str], Entrant] = {}
    documents = {}
    for entrant in entrants:
        table = open_table(entrant.config)
        table_measurer(table, entrant.config.settings)  # refuses what does not apply
        _, sections = entrant.method(table)
        opened[table.name] = table
        method, surrogate = labels(entrant.preset, sections)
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
