from typing import Any

import click

import hesm
from hesm.cli.shared import run_flags, selection_flags, setting_flags, show, together
from hesm.cli.summary import summary
from hesm.core.registry import KINDS
from hesm.runs.config import DEFAULT_NAMES

DEFAULTS = DEFAULT_NAMES | {"space": "auto with --data, else darts", "supernet": "by the space"}
component_flags = together(
    *(
        click.option(
            f"--{kind}",
            metavar="NAME",
            help=f"See `hesm plugins list`.  [default: {DEFAULTS[kind]}]",
        )
        for kind in KINDS
    )
)


@click.command("run")
@setting_flags("data", "trials", "generations", "time", "max_params", "max_flops", "max_latency")
@selection_flags
@setting_flags("table", "score", "columns", "minimize")
@component_flags
@click.option(
    "--backbone",
    metavar="NAME|DIR",
    multiple=True,
    help="A pretrained network to search inside: a timm name, or a folder. Repeatable.",
)
@setting_flags("seed", "device", "workers", "ray", "trial_timeout")
@run_flags
def command(as_json: bool, **arguments: Any) -> None:
    """Search for an architecture and train the winner.

    Without --data or --table, it searches on the embedded handwritten digits.
    """
    result = hesm.search(**arguments)
    show(as_json, result.as_json(), lambda: summary(result))
