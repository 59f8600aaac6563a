from typing import Any

import click

import hesm
from hesm.cli.shared import json_flag, selection_flags, setting_flags, show
from hesm.views.survey import count_rows, survey_facts
from hesm.views.wording import aligned, wrapped


@click.command("data")
@click.argument("data", metavar="SOURCE")
@selection_flags
@setting_flags("split_seed")
@click.option("--config", metavar="FILE", help="A TOML file, such as a run's config.toml.")
@click.option("--sheet", metavar="FILE", help="The contact sheet, a PNG.  [default: in the cache]")
@json_flag
def command(as_json: bool, **arguments: Any) -> None:
    """Show how images would be read and split, without training."""
    found = vars(hesm.inspect_data(**arguments))

    def text() -> str:
        facts = {"Data": found["name"]} | survey_facts(found) | {"Sheet": found["sheet"]}
        facts["Sizes"] += "; grey" if found["colours"] == 1 else "; RGB"
        lines = (wrapped(f"{key:<12}{value}", hanging=12) for key, value in facts.items())
        notes = (wrapped(f"Note: {each}", hanging=4) for each in found["notes"])
        return "\n\n".join(
            filter(None, ["\n".join(lines), aligned(count_rows(found)), "\n".join(notes)])
        )

    show(as_json, found, text)
