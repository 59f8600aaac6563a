"""The `hesm` command."""

import gc
import signal
from typing import Any

import click

from hesm.cli import (
    bench,
    compare,
    data,
    export,
    inspect,
    plugins,
    predict,
    report,
    resume,
    run,
    train,
)
from hesm.core import InputError, SearchError
from hesm.views.wording import printable


class Commands(click.Group):
    """Turns errors into one message and the documented exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        # A cluster's notice of pre-emption ends a run as Ctrl-C does.
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except (InputError, SearchError, FloatingPointError) as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)
        except KeyboardInterrupt as stop:
            click.echo(
                printable(" ".join(["Interrupted.", *getattr(stop, "__notes__", [])])), err=True
            )
            ctx.exit(130)
        finally:
            signal.signal(signal.SIGTERM, previous)


@click.group(
    cls=Commands,
    commands=[
        each.command
        for each in (
            data,
            run,
            resume,
            report,
            compare,
            train,
            inspect,
            predict,
            export,
            bench,
            plugins,
        )
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="hesm")
def main() -> None:
    """Search for a neural architecture, train it, and ship it."""
    # Python's garbage collector would spend seconds on the objects that importing torch makes.
    gc.set_threshold(20_000)
