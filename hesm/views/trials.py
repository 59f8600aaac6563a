"""trials.csv: one row for each measurement, written as it arrives."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hesm.core.journal import Event
from hesm.views.wording import as_cell

COLUMNS = (
    "trial",
    "generation",
    "architecture",
    "level",
    "status",
    "predicted",
    "score",
    "params",
    "flops",
    "steps",
    "seconds",
    "error",
    "stage",
    "ranking_loss",
)


class TrialsFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._levels: list[str] = []

    def __call__(self, event: Event) -> None:
        if event["event"] == "start":
            self._levels = event["levels"]
            self._path.write_bytes(b"")
            self._append(COLUMNS)
        elif event["event"] == "measurement":
            row = (
                event["metrics"] | event["costs"] | event | {"stage": self._levels[event["level"]]}
            )
            row["status"] = "ok" if event["error"] is None else "failed"
            row["seconds"] = round(event["train_seconds"] + event["validate_seconds"], 3)
            self._append(as_cell(row.get(column)) for column in COLUMNS)

    def _append(self, cells: Iterable[Any]) -> None:
        with self._path.open("a", encoding="utf-8", errors="backslashreplace", newline="") as file:
            csv.writer(file).writerow(cells)
