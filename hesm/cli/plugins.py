import json
import os
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

import hesm
from hesm.cli.shared import json_flag, note, set_flag, show
from hesm.core.registry import installed
from hesm.views.wording import printable, wrapped

if TYPE_CHECKING:
    from hesm.authoring.listing import Plugin


@click.group("plugins")
def command() -> None:
    """List, write and check plugins."""


@command.command("list")
@click.argument("name", required=False)
@json_flag
def list_plugins(name: str | None, as_json: bool) -> None:
    """List the installed components and their options.

    With the NAME of a component or a package, each option is described.
    """
    listing = hesm.list_plugins(name)
    lines = (line for each in listing.plugins for line in _described(each, at_length=bool(name)))
    show(as_json, [asdict(each) for each in listing.plugins], lambda: "\n".join(lines))
    for problem in listing.problems:
        note(problem)


def _described(plugin: Plugin, at_length: bool) -> Iterator[str]:
    yield f"{plugin.kind:<11}{plugin.name:<20} {plugin.package} {plugin.version}"
    settings = [f"{x.name}={json.dumps(x.default, ensure_ascii=False)}" for x in plugin.options]
    if at_length:
        yield wrapped(plugin.summary, indent=4)
        for setting, option in zip(settings, plugin.options, strict=True):
            yield wrapped(f"--set {plugin.kind}.{setting}  ({option.values})", indent=4, hanging=2)
            yield wrapped(option.description, indent=8)
    elif settings:
        yield wrapped("  ".join(settings), indent=13)


@command.command("new")
@click.argument("kind")
@click.argument("name")
@click.option("--dir", "folder", metavar="DIR", help="The new folder.  [default: hesm-NAME]")
@json_flag
def new_plugin(kind: str, name: str, folder: str | None, as_json: bool) -> None:
    """Write a small package that works, with a test.

    KIND is space, supernet, surrogate, evaluator or optimizer.
    """
    done, kind = hesm.new_plugin(kind, name, folder), kind.lower()
    table = "" if kind in ("space", "supernet") else " --table nb201:cifar10"
    lines = [
        f"Wrote the package {done.package}. Your code goes in {done.source}.",
        "",
        "Next:",
        # pip would look a bare name up in its index.
        f"  pip install -e {shlex.quote(os.path.join(os.curdir, done.folder))}",  # noqa: PTH118
        f"  hesm plugins check {name}",
        f"  hesm run --{kind} {name}{table}",
    ]
    show(as_json, asdict(done), lambda: "\n".join([wrapped(lines[0]), *lines[1:]]))


@command.command("check")
@click.argument("name")
@click.option("--space", metavar="NAME", default="nb201", help="To try it on.  [default: nb201]")
@set_flag
@json_flag
def check(name: str, space: str, options: dict[str, Any], as_json: bool) -> None:
    """Hold a component, or all of a package's, to the contract.

    The exit status is 1 if a check fails.
    """
    from hesm.testing import checks

    results = []
    for component, group in groupby(checks(name, options, space), lambda each: each.component):
        click.echo(printable(component), err=as_json)
        for number, each in enumerate(group):
            problem = each.problem()
            lines = [f"  {'FAILED' if problem else 'ok':<7}{each.claim}", wrapped(problem or "", 9)]
            click.echo(printable("\n".join(lines).rstrip()), err=as_json)
            results.append({"component": component, "check": each.claim, "problem": problem})
            if problem and not number:  # it cannot be built, so the rest would only say so again
                break
    failed = sum(bool(each["problem"]) for each in results)
    show(as_json, results, lambda: f"\n{len(results) - failed} passed, {failed} failed.")
    for problem in installed().problems:
        note(problem)
    click.get_current_context().exit(int(failed > 0))
