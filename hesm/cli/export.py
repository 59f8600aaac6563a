from dataclasses import asdict

import click

import hesm
from hesm.cli.shared import json_flag, show


@click.command("export")
@click.argument("run", metavar="DIR")
@click.option(
    "--format", metavar="onnx|pt2", help="Or a plugin's.  [default: by the file's suffix, or onnx]"
)
@click.option("--output", metavar="FILE", required=True, help="The file to write.")
@json_flag
def command(run: str, format: str | None, output: str, as_json: bool) -> None:
    """Write a run's model as one file that needs no hesm."""
    done = hesm.export(run, output, format)
    text = (
        f"Wrote {done.path} ({done.bytes / 1e3:,.0f} kB). "
        f"Its logits are within {done.largest_difference:.1g} of PyTorch's."
    )
    show(as_json, asdict(done), lambda: text)
