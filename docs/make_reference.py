"""Writes reference.md from the declarations of the commands and options. A test checks it."""

import inspect
import json
from pathlib import Path

import click

import hesm
from hesm.authoring.listing import Option
from hesm.cells.sizes import StackOptions
from hesm.cli import main
from hesm.measurers.images.plan import PlanOptions
from hesm.nn import Recipe
from hesm.runs.settings import Settings

PAGE = Path(__file__).with_name("reference.md")
SECTIONS = {
    "Top level": Settings,
    "`network`": StackOptions,
    "`training`": Recipe,
    "`plan`": PlanOptions,
}
OPENING = """\
# Reference

Written by `python docs/make_reference.py`, from the code.

- [Commands](#commands) and [Python](#python)
- [Settings](#settings) and the options of the [bundled plugins](#bundled-plugins), for `--set` and
  [config files](runs.md#settings). One without a default follows from the data and the budget.
"""


def commands(command, context):
    if isinstance(command, click.Group):
        for name, each in command.commands.items():
            yield from commands(each, click.Context(each, context, name))
    else:
        arguments = [
            x.make_metavar(context) for x in command.params if isinstance(x, click.Argument)
        ]
        yield f"### {context.command_path}\n"
        yield f"`{' '.join([context.command_path, *arguments])}`\n"
        yield f"{inspect.cleandoc(command.help)}\n"
        records = filter(None, (each.get_help_record(context) for each in command.params))
        rows = [(f"`{flag}`".replace("|", r"\|"), text) for flag, text in records]
        yield "| Flag | Meaning |\n|---|---|\n" + "".join(f"| {a} | {b} |\n" for a, b in rows)


def functions():
    for name in hesm.__all__:
        if inspect.isfunction(function := getattr(hesm, name)):
            names = ", ".join(inspect.signature(function).parameters)
            yield f"### hesm.{name}\n\n`{names}`\n\n{inspect.getdoc(function)}\n"


def table(options):
    rows = ["| Option | Values | Default | Meaning |", "|---|---|---|---|"]
    for each in options:
        default = "" if each.default is None else f"`{json.dumps(each.default)}`"
        rows.append(f"| `{each.name}` | {each.values} | {default} | {each.description} |")
    return "\n".join(rows) + "\n"


def blocks():
    yield OPENING
    yield "## Commands\n"
    yield from commands(main, click.Context(main, info_name="hesm"))
    yield "## Python\n"
    yield from functions()
    yield "## Settings\n"
    for title, options in SECTIONS.items():
        yield f"### {title}\n\n{table(Option.all_of(options))}"
    yield "## Bundled plugins\n"
    for each in hesm.list_plugins("hesm").plugins:
        yield f"### {each.kind} `{each.name}`\n\n{each.summary}\n"
        if each.options:
            yield table(each.options)


if __name__ == "__main__":
    PAGE.write_text("\n".join(blocks()), encoding="utf-8")
