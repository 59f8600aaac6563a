"""One MLflow run for each of a benchmark's curves and rankings."""

import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hesm.bench.report import Report
from hesm.views.mlflow.client import Address, MlflowRun
from hesm.views.mlflow.metrics import Point


def track(
    report: Report, documents: Mapping[tuple[str, str], dict[str, Any]], figure: Path
) -> str | None:
    """Returns what went wrong, if anything."""
    runs: list[tuple[str, dict[str, Any], dict[str, list[float]], Sequence[int]]] = []
    for curve in report.curves:
        series = {"regret": curve.regret, "regret_margin": curve.margin, "seconds": curve.seconds}
        steps: Sequence[int] = range(1, len(curve.regret) + 1)
        runs.append((curve.method, documents[curve.table, curve.method], series, steps))
    for each in report.rankings:
        document = {"table": each.table, "surrogate": each.surrogate}
        series = {"tau": each.tau, "tau_margin": each.margin}
        runs.append((f"{each.surrogate} ranking", document, series, each.sizes))
    address, now = Address.choose(), time.time()
    try:
        for label, document, series, steps in runs:
            name = f"bench {Path(document['table']).name} {label}"
            run = MlflowRun.open(address, name, uuid.uuid4().hex)
            run.log_config(document)
            run.log_tags({"metric": report.metrics[document["table"]]})
            run.log_points(
                (Point(f"bench/{key}", *pair), now)
                for key, values in series.items()
                for pair in zip(values, steps, strict=True)
            )
            run.log_files([figure])
            run.set_status("FINISHED")
    except Exception as error:
        return f"MLflow at {address.shown} failed ({address.explain(error)})."
    return None
