"""Brings what earlier releases stored up to today's format. No other code knows the old formats.

Format 1 is that of both 0.1.0 and 0.2.0. The fields that only 0.2.0 wrote are filled in for 0.1.0.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from hesm.core.journal import Event

FORMAT = 2
RENAMED_OPTIONS = {"hierarchical": {"roam": "novelty"}}  # by component


def migrate_journal(events: Sequence[Event]) -> list[Event]:
    """The first event keeps its `format`, which is that of the file."""
    start, *rest = _journal_from_1(events) if events[0]["format"] == 1 else events
    if "data" in start or "table" in start["config"]:
        start = start | {"config": {"data_rules": 1} | start["config"]}
    return [start, *rest]


def migrate_card(card: dict[str, Any]) -> dict[str, Any]:
    """The content of model.json. Format 1 had no field `format`."""
    card = {"pixel_rule": {"rules": 1}} | card
    if "format" in card:
        return card
    rest = {key: value for key, value in card.items() if key != "stack"}
    network = {key: card["stack"][key] for key in ("cells", "channels", "stem_stride")}
    network |= dict(zip(("height", "width"), card["shape"], strict=False))
    return rest | {"network": network, "native": card["shape"], "description": _describe(network)}


def migrate_options(component: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """A run's config.toml names no format, so this is applied to all settings."""
    renamed = RENAMED_OPTIONS.get(component, {})
    return {renamed.get(name, name): value for name, value in options.items()}


def _journal_from_1(events: Sequence[Event]) -> list[Event]:
    start = _start_from_1(events[0])
    batch_size = start["config"].get("training", {}).get("batch_size")
    migrated, successes, finalists = [start], 0, 0
    for event in events[1:]:
        match event["event"]:
            case "phase":
                event, finalists = {"end": None} | event, event["count"]
            case "curve":
                event = event | {"batch_size": batch_size}
            case "measurement":
                metrics = event["metrics"]
                costs = {x: metrics[x] for x in ("params", "flops", "latency") if x in metrics}
                metrics = {name: x for name, x in metrics.items() if name not in costs}
                metrics |= {"batch_size": batch_size} if "steps" in metrics else {}
                event = event | {"metrics": metrics, "costs": costs}
                successes += event["error"] is None
            case "choice" if event["key"] == "finalist steps":
                epochs = event["value"] * batch_size / start["data"]["train"]
                key = f"finalists after {successes} trials"
                event = event | {"key": key, "value": [finalists, epochs]}
        migrated.append(event)
    return migrated


def _start_from_1(start: Event) -> Event:
    config = dict(start["config"])
    is_objective = "data" not in start and "table" not in config
    defaults: Event = {"tracking": None, "notes": [], "simulated": False, "gpus": 0}
    defaults |= {"timings": None, "objects": ["objective"] * is_objective, "fills_time": False}
    if evaluator := config.get("evaluator"):
        config["evaluator"] = migrate_options(evaluator["name"], evaluator)
    if "data" in start:
        defaults |= {"network": _describe(config["network"]), "expected_trials": None}
        defaults["fills_time"] = "winner_epochs" not in config["plan"]
    if "data" in start and "evaluator" in config:
        # Every stage began afresh. 0.1.0 had no semifinals, and ranked by score.
        earlier = {"warm_start": False, "semifinalist_epochs": 0.0, "rank_by": "score"}
        config["plan"] = earlier | config["plan"]
    return defaults | start | {"config": config}


def _describe(network: Mapping[str, Any]) -> str:
    return f"{network['cells']} cells, {network['channels']} channels"
