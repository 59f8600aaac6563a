from typing import Any

import click

import hesm
from hesm.cli.shared import json_flag, setting_flags, show
from hesm.cli.summary import summary


@click.command("resume")
@click.argument("folder", metavar="DIR")
@setting_flags("trials", "generations", "time", "device", "workers", "ray")
@click.option("--data", metavar="SOURCE", help="Where the same images are now.")
@click.option("--table", metavar="FILE", help="Where the same table is now.")
@json_flag
def command(as_json: bool, **arguments: Any) -> None:
    """Go on with a stopped run, or extend a finished one.

    --trials, --generations and --time replace the run's budget, and count from its start. Without
    them, a finished run only prints its result.
    """
    result = hesm.resume(**arguments)
    show(as_json, result.as_json(), lambda: summary(result))
