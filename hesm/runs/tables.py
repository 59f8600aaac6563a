"""Opens the table that a run's settings name."""

from pathlib import Path

from hesm.core import InputError
from hesm.core.registry import installed
from hesm.measurers.choices import CHOICES
from hesm.measurers.tables.sheets import read_table
from hesm.measurers.tables.table import Table, TableMeasurer
from hesm.runs.config import Config
from hesm.runs.settings import SELECTION, Settings

IMAGE_SETTINGS = ("data", *SELECTION, "max_flops", "max_latency")


def open_table(config: Config) -> Table:
    """A CSV file, or a plugin's table, as in nb201:cifar10."""
    settings = config.settings
    path = Path(str(settings.table)).expanduser()
    plugin, _, name = str(settings.table).lower().partition(":")
    if path.is_file():
        chosen, _ = config.choice("space", CHOICES)
        space = None if chosen == CHOICES else (chosen, config.build("space"))
        return read_table(
            path.absolute(), settings.score, settings.columns, space, settings.data_rules
        )
    if plugin not in installed().names("table"):
        raise InputError(
            f"There is no file {path.absolute()}. Give a CSV file, or a name like nb201:cifar10."
        )
    settings.refuse(("score", "columns", "minimize"), str(settings.table))
    table: Table = installed().load("table", plugin)(name)
    if config.choice("space", table.space)[0] != table.space:
        raise InputError(f"{table.name} is in the space {table.space!r}. Name no other.")
    return table


def table_measurer(table: Table, settings: Settings) -> TableMeasurer:
    settings.refuse(IMAGE_SETTINGS + ("max_params",) * (not table.first.params), table.name)
    return TableMeasurer(table, settings.minimize, settings.max_params)
