from dataclasses import asdict

import click

from hesm.cli.shared import json_flag, show
from hesm.core.registry import ALL_KINDS, installed


@click.group("plugins")
def command() -> None:
    """See what is installed."""


@command.command("list")
@json_flag
def list_plugins(as_json: bool) -> None:
    """List the installed spaces, supernets, surrogates, evaluators, optimizers and tables."""
    registry = installed()
    entries = sorted(registry.entries, key=lambda each: (ALL_KINDS.index(each.kind), each.name))
    lines = (f"{x.kind:<11}{x.name:<20} {x.package} {x.version}" for x in entries)
    show(as_json, [asdict(each) for each in entries], lambda: "\n".join(lines))
    for problem in registry.problems:
        click.echo(problem, err=True)
