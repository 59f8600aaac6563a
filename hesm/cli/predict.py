from dataclasses import asdict

import click

import hesm
from hesm.cli.shared import json_flag, show


@click.command("predict")
@click.argument("run", metavar="DIR")
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True)
@json_flag
def command(run: str, images: tuple[str, ...], as_json: bool) -> None:
    """Label image files, or all images under folders."""
    results = hesm.predict(run, images)
    labels = [each for each in results if each.error is None]
    if labels:
        rows = [{key: x for key, x in asdict(each).items() if key != "error"} for each in labels]
        lines = (f"{each.path}  {each.label}  {each.probability:.1%}" for each in labels)
        show(as_json, rows, lambda: "\n".join(lines))
    if failures := [f"{each.path}: {each.error}" for each in results if each.error is not None]:
        raise hesm.InputError(
            "\n  ".join([f"Cannot read {len(failures):,} of the files:", *failures])
        )
