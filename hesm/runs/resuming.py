"""What may change when a stored run goes on, and what it needs in order to."""

import json
from collections.abc import Mapping
from typing import Any

from hesm.core import InputError
from hesm.core.journal import select
from hesm.measurers.fingerprint import fingerprint, name_of
from hesm.runs.config import combine
from hesm.runs.settings import Settings
from hesm.runs.stored import BUDGETS, CHECKPOINTS, RESULT_FILE, StoredRun


def changed_settings(stored: StoredRun, *layers: dict[str, Any]) -> dict[str, Any]:
    """The settings that differ from the run's. None stands for one that is dropped."""
    checked, config = combine(*layers).settings, stored.config
    wanted = checked.model_dump(exclude_unset=True)
    if any(key in wanted for key in BUDGETS):
        wanted = dict.fromkeys(BUDGETS) | wanted
        _check_budget(stored, checked)
    if "workers" in wanted:
        wanted.setdefault("ray", None)
    elif "ray" in wanted and "ray" not in config:
        wanted["workers"] = None
    return {key: value for key, value in wanted.items() if value != config.get(key)}


def _check_budget(stored: StoredRun, wanted: Settings) -> None:
    measurements = select(stored.events, "measurement")
    spent = {
        "trials": len({each["architecture"] for each in measurements}),
        "generations": max((each["generation"] for each in measurements), default=0),
        "time": stored.events[-1]["elapsed"],
    }
    for key, used in spent.items():
        if (value := getattr(wanted, key)) and value < used and value != stored.config.get(key):
            raise InputError(
                f"The run has already used {used:,.0f}{' s' if key == 'time' else ' ' + key}. "
                f"--{key} counts from its start, so give more than that."
            )


def is_published(stored: StoredRun) -> bool:
    """Whether the result is written, and MLflow has everything."""
    is_sent = stored.events[-1]["event"] == "sent" or not stored.start["tracking"]
    try:  # the file may be from before the run was extended
        seconds = json.loads((stored.folder / RESULT_FILE).read_bytes())["seconds"]
    except OSError, ValueError, KeyError, TypeError:
        return False
    return is_sent and seconds == select(stored.events, "end")[-1]["elapsed"]


def check_same_objective(stored: StoredRun, objective: Any) -> None:
    start = stored.start
    if "fingerprint" in start:
        is_same = fingerprint(objective) == start["fingerprint"]
    else:  # an older run knows at most the name
        name = name_of(objective)
        is_same = start.get("objective", name) == name
    if not is_same:
        raise InputError(
            f"This objective is not the one that the run began with ({start['objective']}), so old "
            "and new scores might not compare. If they do, give same_objective=True. If not, start "
            "a new run."
        )


def check_can_resume(stored: StoredRun, objects: Mapping[str, Any], is_extended: bool) -> None:
    if missing := [each for each in stored.objects if each not in objects]:
        arguments = ", ".join(f"{name}=..." for name in missing)
        raise InputError(
            f"This run was given Python objects that its folder cannot hold: {', '.join(missing)}. "
            f"Go on from Python, with hesm.resume({str(stored.folder)!r}, {arguments})."
        )
    if stored.is_training and is_extended:
        raise InputError(
            "A training's schedule is fitted to its length, so it cannot be extended. Run "
            f"`hesm train {stored.folder}` with more epochs."
        )
    has_trained = any(each["error"] is None for each in select(stored.events, "measurement"))
    if "data" in stored.start and has_trained and not (stored.folder / CHECKPOINTS).is_dir():
        raise InputError(
            f"{stored.folder} has no folder {CHECKPOINTS}, with the weights to go on from. "
            f"Start again with --config {stored.folder / 'config.toml'}."
        )
