"""`hesm.benchmark`."""

import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from hesm.bench.contenders import Contender, assemble, labels
from hesm.bench.parallel import in_parallel
from hesm.bench.ranking import Ranking
from hesm.bench.regret import Curve
from hesm.bench.report import Report
from hesm.bench.tracking import track
from hesm.core import InputError
from hesm.core.files import PathLike
from hesm.measurers.tables.table import Table
from hesm.runs.folder import NewFolder
from hesm.runs.tables import open_table, table_measurer
from hesm.views.terminal import Terminal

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

    Each of the first five arguments is one item or a list.

    Args:
        tables: CSV files, or names such as "nb201:cifar10".
        surrogates: Names or objects, as in `search`.
        evaluators: Names or objects.
        optimizers: Names or objects.
        presets: "default", "paper", "random" or "regularized".
        score: A CSV table's column of scores.
        columns: A CSV table's columns of choices. By default, all the others.
        minimize: Whether a lower score is better.
        space: The space of a CSV table's architectures.
        options: Settings, as `--set` takes them. Each goes to the components that have it.
        trials: Measurements in each search.
        seeds: Searches with each method.
        seed: The first seed. The others count up from it.
        workers: How many processes search side by side. By default, one for each core.
        out: The folder to write, which must be new or empty. By default, a new one under `runs/`.
        tracking: Whether to log to MLflow.
        progress: Whether to show progress on standard error.

    Returns:
        The content of `bench.json`: a curve of regret for each method, and each surrogate's τ.
    """
    new_folder = NewFolder(out)
    if seeds < 2 or (workers is not None and workers < 1):
        raise InputError("A benchmark needs at least 2 seeds, for its intervals, and 1 worker.")
    common = {"score": score, "columns": columns, "minimize": minimize, "space": space}
    lists = map(_listed, (tables or "nb201:cifar10", presets, surrogates, evaluators, optimizers))
    contenders = assemble(itertools.product(*lists), common | {"trials": trials}, options or {})

    opened: dict[str, Table] = {}
    searchers: dict[tuple[str, str], Contender] = {}
    rankers: dict[tuple[str, str], Contender] = {}
    documents = {}
    for contender in contenders:
        table = open_table(contender.config)
        table_measurer(table, contender.config.settings)  # refuses what does not apply
        _, sections = contender.method(table)
        opened[table.name] = table
        method, surrogate = labels(contender.preset, sections)
        while searchers.setdefault((table.name, method), contender) is not contender:
            method, surrogate = f"{method}'", surrogate and f"{surrogate}'"
        documents[table.name, method] = {"table": table.name, "seeds": seeds, **sections}
        if surrogate:
            rankers.setdefault((table.name, surrogate), contender)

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
