from dataclasses import asdict

import click

import hesm
from hesm.cli.shared import json_flag, show


@click.command("compare")
@click.argument("runs", metavar="DIR...", nargs=-1, required=True)
@click.option(
    "--output",
    metavar="FILE",
    multiple=True,
    help="The figure as .svg, .pdf or .png, or the table as .csv. Repeatable.",
)
@json_flag
def command(runs: tuple[str, ...], output: tuple[str, ...], as_json: bool) -> None:
    """Set runs side by side, with their seeds grouped."""
    from hesm.views.comparison.formats import as_text

    comparison = hesm.compare(runs, output)
    files = [f"Wrote {each}" for each in output] or ["For a figure, add --output compare.svg."]
    show(as_json, asdict(comparison), lambda: "\n".join([as_text(comparison), *files]))
