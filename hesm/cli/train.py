from typing import Any

import click

import hesm
from hesm.cli.shared import run_flags, selection_flags, setting_flags, show, size_flags, trial_flag
from hesm.cli.summary import summary


@click.command("train")
@click.argument("source", metavar="DIR|GENOTYPE_FILE")
@trial_flag
@size_flags
@click.option("--epochs", type=float, help="Passes over the training images.  [default: 30]")
@click.option("--batch-size", type=int, help="Images in a step.")
@setting_flags("data", "time", "seed", "device")
@selection_flags
@run_flags
def command(as_json: bool, **arguments: Any) -> None:
    """Train a run's winner, or any architecture, anew."""
    result = hesm.train(**arguments)
    show(as_json, result.as_json(), lambda: summary(result))
