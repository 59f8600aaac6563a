"""Between the user's `choices` and the space that searches them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hesm.core import InputError
from hesm.measurers.choices import CHOICES, ChoiceValues
from hesm.runs.components import Components
from hesm.runs.config import Config
from hesm.runs.result import Result


def choices_space(config: Config, components: Components, choices: Any) -> tuple[Any, ChoiceValues]:
    values = ChoiceValues(choices)
    if config.choice("space", CHOICES)[0] != CHOICES:
        raise InputError("The choices are the space. Name no other.")
    return components.space(CHOICES, values=values.labels), values


def with_mapping(result: Result, config: Mapping[str, Any], choices: Any) -> Result:
    """In a space of choices, the winner is a mapping, of the user's own objects if we have them."""
    if config["space"]["name"] != CHOICES:
        return result
    mapping = ChoiceValues(choices or config["space"]["values"]).read(result.best.text)
    return replace(result, best=replace(result.best, architecture=mapping))
