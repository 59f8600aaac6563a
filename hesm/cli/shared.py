"""Flags and output that several commands share."""

import ctypes
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

import click

from hesm.runs.config import parse_assignments
from hesm.runs.settings import Settings
from hesm.views.wording import printable, wrapped

Decorator = Callable[[Any], Any]

METAVARS = {
    "data": "SOURCE",
    "labels": "PLACE",
    "group": "COLUMN|REGEX",
    "time": "TIME",
    "max_latency": "TIME",
    "trial_timeout": "TIME",
    "ray": "ADDRESS",
    "device": "NAME",
    "table": "TABLE",
    "score": "COLUMN",
    "columns": "A,B",
}


def _reserve_stdout(context: click.Context, flag: click.Parameter, as_json: bool) -> bool:
    """What a plugin prints must not end up in the JSON."""
    if as_json:
        is_real = sys.stdout is sys.__stdout__
        context.meta["stdout"] = context.with_resource(_own_stdout()) if is_real else sys.stdout
        context.with_resource(redirect_stdout(sys.stderr))
    return as_json


@contextmanager
def _own_stdout() -> Iterator[TextIO]:
    """Meanwhile, what C libraries and other programs write there goes to standard error."""
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w") as own:
        os.dup2(2, 1)
        try:
            yield own
        finally:
            if os.name == "posix":
                ctypes.CDLL(None).fflush(None)  # or C's buffer would follow the JSON
            os.dup2(own.fileno(), 1)


json_flag = click.option(
    "--json", "as_json", is_flag=True, callback=_reserve_stdout, help="Print one JSON value."
)
tracking_flag = click.option(
    "--tracking/--no-tracking", default=True, help="Log to MLflow.  [default: on]"
)
trial_flag = click.option("--trial", type=int, help="A trial of the run, instead of its winner.")


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def setting_flags(*names: str) -> Decorator:
    """Flags for top-level settings. Their declarations supply the help, and check the values."""
    return together(
        *(
            click.option(
                f"--{name.replace('_', '-')}",
                metavar=METAVARS.get(name, "N"),
                is_flag=Settings.model_fields[name].annotation is bool,
                default=None,
                help=Settings.model_fields[name].description,
            )
            for name in names
        )
    )


selection_flags = together(
    *(
        click.option(
            f"--{name}",
            metavar="GLOB",
            multiple=True,
            help=f"{Settings.model_fields[name].description} Repeatable.",
        )
        for name in ("include", "exclude")
    ),
    setting_flags("labels", "group"),
)

size_flags = together(
    click.option("--space", metavar="NAME", help="The space of a genotype.  [default: darts]"),
    click.option("--cells", type=int, help="Cells in the stack.  [default: the run's, or 8]"),
    click.option("--channels", type=int, help="Initial channels.  [default: the run's, or 16]"),
)

set_flag = click.option(
    "--set",
    "options",
    metavar="KEY=VALUE",
    multiple=True,
    callback=lambda context, flag, values: parse_assignments(values),
    help="Set any option, as in surrogate.trees=200. Repeatable.",
)
output_flags = together(
    click.option("--out", metavar="DIR", help="The new folder.  [default: under runs/]"),
    tracking_flag,
    json_flag,
)
run_flags = together(
    click.option(
        "--preset", metavar="NAME", help="paper, or a search's baselines: random, regularized."
    ),
    click.option("--config", metavar="FILE", help="A TOML file, such as a run's config.toml."),
    set_flag,
    output_flags,
)


def show(as_json: bool, value: Any, text: Callable[[], str]) -> None:
    stdout = click.get_current_context().meta.get("stdout")
    click.echo(json.dumps(value, indent=2) if as_json else printable(text()), stdout)


def note(text: str) -> None:
    click.echo(wrapped(printable(f"Note: {text}"), hanging=4), err=True)
