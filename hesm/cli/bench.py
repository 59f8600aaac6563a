from dataclasses import asdict
from typing import Any

import click

import hesm
from hesm.cli.shared import output_flags, set_flag, setting_flags, show, together

list_flags = together(
    *(
        click.option(
            f"--{kind}",
            f"{kind}s",
            metavar="NAME",
            multiple=True,
            callback=lambda context, flag, values: [x for each in values for x in each.split(",")],
            help="One or more, repeated or as A,B.",
        )
        for kind in ("surrogate", "evaluator", "optimizer", "preset")
    )
)


@click.command("bench")
@click.option(
    "--table",
    "tables",
    metavar="TABLE",
    multiple=True,
    help="Repeatable.  [default: nb201:cifar10]",
)
@setting_flags("score", "columns", "minimize")
@click.option("--space", metavar="NAME", help="The space of a CSV table's architectures.")
@list_flags
@click.option("--trials", default=100, show_default=True, help="Measurements in each search.")
@click.option("--seeds", default=20, show_default=True, help="Searches with each method.")
@click.option("--seed", default=0, show_default=True, help="The first seed.")
@click.option("--workers", type=int, help="Processes.  [default: one for each core]")
@set_flag
@output_flags
def command(as_json: bool, **arguments: Any) -> None:
    """Compare ways of searching on tables whose answers are known.

    Every combination of the given presets and components is run. The presets are default, paper,
    and the baselines random and regularized.
    """
    report = hesm.benchmark(**arguments)
    show(as_json, asdict(report), lambda: f"{report.text()}\n\nData and figure: {report.folder}")
