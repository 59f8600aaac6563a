from dataclasses import asdict
from typing import Any

import click

import hesm
from hesm.cli.shared import json_flag, note, show, tracking_flag


@click.command("report")
@click.argument("run", metavar="DIR")
@click.option("--output", metavar="FILE", help="The page.  [default: DIR/report.html]")
@click.option("--figures", metavar="FOLDER", help="Also save each figure in this folder.")
@click.option("--format", metavar="svg|pdf|png", help="Of those.  [default: svg]")
@tracking_flag
@json_flag
def command(as_json: bool, **arguments: Any) -> None:
    """Write one HTML page about a run, finished or not."""
    done = hesm.report(**arguments)
    lines = [f"Wrote {each}" for each in (done.page, *done.figures)]
    lines += ["The page is also in MLflow."] * bool(done.mlflow_run_id)
    show(as_json, asdict(done), lambda: "\n".join(lines))
    for each in done.notes:
        note(each)
