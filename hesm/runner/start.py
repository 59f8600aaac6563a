"""Starts the kind of search that the settings call for."""

from collections.abc import Mapping
from typing import Any

from hesm.runner.run import Run
from hesm.runner.tables import search_objective, search_table
from hesm.runs.components import Components
from hesm.runs.config import Config
from hesm.runs.result import Result


def start_search(run: Run, config: Config, objects: Mapping[str, Any]) -> Result:
    """`objects` are the arguments that a config file cannot hold."""
    if "model" not in objects and ("objective" in objects or "choices" in objects):
        choices = objects.get("choices") or config.section("space").get("values")
        components = Components(config, objects)
        return search_objective(run, config, components, choices, objects.get("objective"))
    if config.settings.table:
        return search_table(run, config, Components(config, objects))

    from hesm.runner.images import search_images  # only this kind needs torch

    return search_images(run, config, objects)
