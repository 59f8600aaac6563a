"""The `hesm` command."""

from typing import Any

import click

from hesm.cli import bench, export, inspect, plugins, predict, run, train
from hesm.core import InputError, SearchError
from hesm.tracking.wording import printable


class Commands(click.Group):
    """Turns errors into one message and the documented exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, SearchError, FloatingPointError) as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)


@click.group(
    cls=Commands,
    commands=[each.command for each in (run, train, inspect, predict, export, bench, plugins)],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="hesm")
def main() -> None:
    """Search for a neural architecture, train it, and ship it."""
