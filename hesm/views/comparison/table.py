"""Runs side by side, as in the paper's Table 4. Those that differ only in seed are one row."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple, Self

from hesm.core.journal import select
from hesm.core.registry import KINDS
from hesm.runs.config import flat_config
from hesm.runs.result import Result
from hesm.runs.stored import BUDGETS, StoredRun

LIMITS = ("max_params", "max_flops", "max_latency")
IMMATERIAL = {
    "seed",
    "data",
    "table",
    "minimize",
    "device",
    "ray",
    "checkpoint_interval",
    "trial_timeout",
}
# In a label's order. Their values speak for themselves.
NAMED_BARE = ("source", "direction", "kind", *KINDS, "status")
TOO_LONG = ("architecture", "digest")  # to show; a folder stands for them


class Entry(NamedTuple):
    run: StoredRun
    result: Result

    @property
    def seconds(self) -> float:
        """The wall time or, on a table that has them, the recorded training times."""
        if self.run.is_simulated:
            return sum(each["train_seconds"] for each in select(self.run.events, "measurement"))
        return self.result.seconds

    @property
    def saving(self) -> float | None:
        savings = self.result.savings
        if not (savings and savings.full_evaluation_seconds):
            return None
        # Predicting may cost more than measuring, which saves nothing.
        return max(savings.saved_seconds / savings.full_evaluation_seconds, 0.0)

    @property
    def traits(self) -> dict[str, Any]:
        """All that sets it apart but its seed."""
        run, config = self.run, self.run.config
        ignored = IMMATERIAL | set(run.start.get("set_by_clock", ()))
        if "plan.supernet_epochs" in ignored or not config.get("plan", {}).get("supernet_epochs"):
            config.pop("supernet", None)
        traits = {key: x for key, x in flat_config(config).items() if key not in ignored}
        return traits | {
            "direction": "minimized" if run.sign < 0 else None,
            "kind": "training" if run.is_training else None,
            "status": None if run.is_finished else "unfinished",
            "objective": run.start.get("objective"),
            "digest": run.digest,
            "architecture": run.start.get("architecture"),
        }


@dataclass(frozen=True)
class Spread:
    mean: float
    std: float | None  # None for a single run

    @classmethod
    def of(cls, values: Sequence[Any]) -> Self | None:
        if None in values:
            return None
        return cls(fmean(values), stdev(values) if len(values) > 1 else None)


@dataclass(frozen=True)
class Row:
    method: str
    folders: list[str]
    seeds: list[int]
    metric: str
    score: Spread | None
    test_score: Spread | None
    params: Spread | None
    measured: Spread | None
    seconds: Spread | None
    saving: Spread | None  # the share that Eq. 6 estimates

    @classmethod
    def of(cls, method: str, entries: Sequence[Entry]) -> Self:
        figures = [
            (x.best.score, x.test_score, x.best.params, x.measured, entry.seconds, entry.saving)
            for entry in entries
            for x in [entry.result]
        ]
        return cls(
            method,
            [each.result.folder for each in entries],
            [each.run.config["seed"] for each in entries],
            entries[0].result.metric,
            *map(Spread.of, zip(*figures, strict=True)),
        )


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]
    notes: list[str]


def grouped(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """By a label that names what sets each group apart."""
    alike = defaultdict(list)
    for entry in entries:
        alike[json.dumps(entry.traits, sort_keys=True)].append(entry)
    groups = list(alike.values())
    traits = [{"source": Path(x.run.source).name} | x.traits for x, *_ in groups]
    keys = _telling_keys(traits)
    labelled: dict[str, list[Entry]] = {}
    for own, group in zip(traits, groups, strict=True):
        shown = (key for key in keys if own.get(key) is not None and key not in TOO_LONG)
        label = " ".join(own[x] if x in NAMED_BARE else f"{x}={own[x]}" for x in shown)
        if not label or label in labelled or any(key in keys and own[key] for key in TOO_LONG):
            label = f"{label} ({group[0].run.folder})".strip()
        labelled[label] = group
    return labelled


def _telling_keys(traits: Sequence[dict[str, Any]]) -> list[str]:
    """Every component that differs, and as few settings as then tell the groups apart."""

    def distinct(keys: Sequence[str]) -> int:
        return len({repr([each.get(key) for key in keys]) for each in traits})

    keys = [key for key in NAMED_BARE if distinct([key]) > 1]
    if not set(keys) & set(KINDS):
        keys = [key for key in NAMED_BARE if key in (*keys, "surrogate", "evaluator")]
    every = dict.fromkeys(key for each in traits for key in each)
    for key in sorted(every, key=lambda x: (x in TOO_LONG, "." in x)):
        if distinct([*keys, key]) > distinct(keys):
            keys.append(key)
    return keys


def sources(groups: Mapping[str, Sequence[Entry]]) -> list[str]:
    """One name for each kind of score."""
    runs = (group[0].run for group in groups.values())
    by_kind = {(x.digest or x.source, x.start.get("objective"), x.sign): x.source for x in runs}
    return list(by_kind.values())


def caveats(groups: dict[str, list[Entry]]) -> Iterator[str]:
    """Why the rows may not compare."""
    runs = [entry.run for group in groups.values() for entry in group]
    if len(data := sources(groups)) > 1:
        yield (
            f"The runs differ in their data or its splits ({'; '.join(dict.fromkeys(data))}), so "
            "their scores do not compare."
        )
    if minimized := [label for label, group in groups.items() if group[0].run.sign < 0]:
        yield f"Lower is better for {', '.join(minimized)}."
    for what, keys in (("budget", BUDGETS), ("limits", LIMITS)):
        settings = dict.fromkeys(
            " ".join(f"{key}={run.config[key]:g}" for key in keys if key in run.config) or "none"
            for run in runs
        )
        if len(settings) > 1:
            yield f"The runs differ in their {what}: {'; '.join(settings)}."
    for what, values in (
        ("device", {run.start["device"] for run in runs if "device" in run.start}),
        ("number of workers", {str(run.config.get("workers", 1)) for run in runs}),
    ):
        if len(values) > 1:
            yield f"The runs differ in their {what}: {'; '.join(sorted(values))}."
    for label, group in groups.items():
        if len({entry.run.config["seed"] for entry in group}) < len(group):
            yield f"{label} has a seed more than once, so its spread is not that of seeds."
        if len(group) > 1 and (objects := group[0].run.objects):
            yield f"{label} takes its runs' Python objects to be the same: {', '.join(objects)}."
    if any(not run.is_finished for run in runs):
        yield "An unfinished run counts with its leader so far."
    if any(run.is_simulated for run in runs):
        yield "On a table, the time is simulated, from its records of training."
