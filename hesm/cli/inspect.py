from dataclasses import asdict
from typing import Any

import click

import hesm
from hesm.cli.shared import json_flag, show, size_flags, trial_flag


@click.command("inspect")
@click.argument("source", metavar="DIR|GENOTYPE_FILE")
@trial_flag
@size_flags
@click.option("--classes", type=int, help="Number of classes.  [default: the run's, or 10]")
@json_flag
def command(as_json: bool, **arguments: Any) -> None:
    """Give an architecture's parameters, FLOPs and latency."""
    found = hesm.inspect(**arguments)
    height, width = found.image_size
    lines = [
        found.architecture,
        "",
        f"Network     {found.description}, {found.classes} classes, {height}×{width} images",
        f"Parameters  {found.params:,}",
        f"FLOPs       {found.flops:,} for one image",
        f"Latency     {found.latency * 1e3:.3g} ms (ONNX Runtime, one thread)",
    ]
    show(as_json, asdict(found), lambda: "\n".join(lines))
