"""What a finished run tells the user."""

from __future__ import annotations

import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from hesm.tracking.trust import doubts
from hesm.tracking.wording import duration, score_text

if TYPE_CHECKING:
    from hesm.tracking.result import Result


def summary(result: Result) -> str:
    best, folder = result.best, shlex.quote(result.folder)
    is_accuracy = result.metric.endswith("accuracy")
    rows = {
        f"{'Validation' if is_accuracy else 'Best'} {result.metric}": score_text(
            best.score, result.metric
        )
    }
    if trust := result.trust:
        rows[next(iter(rows))] += f" ± {trust.margin:.2%} (95% interval)"
    if result.test_score is not None:
        rows[f"Test {result.metric}"] = score_text(result.test_score, result.metric)
    sizes = [
        best.params and f"{best.params:,} parameters",
        best.flops and f"{best.flops / 1e6:,.2f} MFLOPs",
        best.latency and f"{best.latency * 1e3:.3g} ms",
    ]
    if any(sizes):
        rows["Size"] = ", ".join(each for each in sizes if each)
    if result.savings:
        failed = f", {result.failed} failed" if result.failed else ""
        rows["Architectures"] = (
            f"{result.measured} measured, {result.predicted:,} predicted{failed}"
        )
    rows |= {"Time": duration(result.seconds), "Run folder": result.folder}
    width = max(map(len, rows)) + 2

    steps = [f"open {Path(result.folder, 'trials.csv')}"]
    if result.image_size:
        steps = [
            f"hesm predict {folder} IMAGE",
            f"hesm export {folder} --output model.onnx",
            f"hesm train {folder} --epochs 100",
        ]
    if result.mlflow:
        uri = result.mlflow["tracking_uri"]
        is_default = uri == f"sqlite:///{Path.cwd() / 'mlflow.db'}"
        is_server = uri.startswith("http")
        command = "mlflow ui" + ("" if is_default else f" --backend-store-uri {shlex.quote(uri)}")
        steps.append(f"open {uri}" if is_server else command)
    return "\n".join(
        [
            "",
            best.text,
            "",
            *(f"{name:<{width}}{value}" for name, value in rows.items()),
            *(["", *textwrap.wrap(" ".join(doubts(trust)), 80)] if trust and doubts(trust) else []),
            "",
            "Next:",
            *(f"  {step}" for step in steps),
        ]
    )
