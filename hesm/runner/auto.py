"""What `--space auto` stands for."""

from collections.abc import Mapping
from typing import Any

from hesm.core.registry import installed
from hesm.runs.config import AUTO, Config

PRETRAINED, FROM_SCRATCH = "pretrained", "darts"
FROM_SCRATCH_PLAN = {
    "supernet_epochs",
    "candidate_epochs",
    "semifinalist_epochs",
    "patience",
    "rank_by",
}


def possible_spaces(config: Config, objects: Mapping[str, Any]) -> list[Config]:
    """The settings with each space that the run may use, the most wanted first."""
    if "model" in objects or "space" in objects:
        return [config]
    has_data = "data" in objects or "data" in config.settings.model_fields_set
    has_backbones = "backbones" in config.section("space")
    name, options = config.choice("space", AUTO if has_data or has_backbones else FROM_SCRATCH)
    if name != AUTO:
        names = [name]
    elif options.keys() & installed().load("space", PRETRAINED).Options.model_fields:
        names = [PRETRAINED]
    elif options or _has_settings_for_scratch(config):
        names = [FROM_SCRATCH]
    else:
        names = [PRETRAINED, FROM_SCRATCH]
    return [config.with_space(each, options) for each in names]


def _has_settings_for_scratch(config: Config) -> bool:
    sizes = config.section("network").keys() - {"height", "width"}
    plan = config.section("plan").keys() & FROM_SCRATCH_PLAN
    return bool(config.section("supernet") or sizes or plan)
