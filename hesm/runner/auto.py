"""What `--space auto` stands for."""

from collections.abc import Mapping
from typing import Any

from hesm.core.registry import installed
from hesm.runs.config import AUTO, Config

AUTO_SPACES, CELLS = ("pretrained", "convnet"), "darts"
CELL_PLAN = {"supernet_epochs", "candidate_epochs", "semifinalist_epochs", "patience", "rank_by"}


def possible_spaces(config: Config, objects: Mapping[str, Any]) -> list[Config]:
    """The settings with each space that the run may use, the most wanted first."""
    if "model" in objects or "space" in objects:
        return [config]
    has_data = "data" in objects or "data" in config.settings.model_fields_set
    has_backbones = "backbones" in config.section("space")
    name, options = config.choice("space", AUTO if has_data or has_backbones else CELLS)
    if name != AUTO:
        names = [name]
    elif options:
        names = [max((CELLS, *AUTO_SPACES), key=lambda each: _count_known(each, options))]
    else:
        names = [CELLS] if _has_settings_for_cells(config) else list(AUTO_SPACES)
    return [config.with_space(each, options) for each in names]


def has_update_rule(config: Config) -> bool:
    """Such settings suit either tuning or training from scratch, so the two cannot be compared."""
    return bool(config.training.model_fields_set & {"optimizer", "learning_rate", "weight_decay"})


def _count_known(space: str, options: Mapping[str, Any]) -> int:
    return len(options.keys() & installed().load("space", space).Options.model_fields)


def _has_settings_for_cells(config: Config) -> bool:
    sizes = config.section("network").keys() - {"height", "width"}
    plan = config.section("plan").keys() & CELL_PLAN
    return bool(config.section("supernet") or sizes or plan)
