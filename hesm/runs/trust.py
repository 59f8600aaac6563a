"""How far a search's verdict can be trusted, by the evidence in its own journal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from hesm.core.journal import Event, select
from hesm.core.records import ranking_value

MIN_PAIRS = 3
Z_95 = 1.96


@dataclass(frozen=True)
class Agreement:
    """How well one stage ordered the architectures that went on to the next."""

    stage: str
    next_stage: str
    architectures: int
    tau: float | None


@dataclass(frozen=True)
class Trust:
    margin: float  # half the width of the 95% interval of the winner's score
    agreements: list[Agreement]
    runners_up: int  # that met the winner under equal conditions
    tied: int  # of those, how many it did not clearly beat
    equal_steps: bool  # False if the clock cut some of them short
    behind: int = 0  # how many of them scored higher than it did


def assess_trust(events: Sequence[Event], winner: int) -> Trust | None:
    """None where scores come without an error, as a table's do."""
    measurements = select(events, "measurement")
    best, names = measurements[winner], events[0]["levels"]
    if "score_error" not in best["metrics"]:
        return None
    scored = [each for each in measurements if each["score"] is not None]
    stages = [
        (name, {each["architecture"]: each for each in scored if each["level"] == level})
        for level, name in enumerate(names)
    ]
    contested = [(name, field) for name, field in stages if len(field) > 1]
    agreements = []
    for (name, shorter), (next_name, longer) in pairwise(contested):
        pairs = [
            (_ranked_by(shorter[key]), _ranked_by(longer[key])) for key in longer if key in shorter
        ]
        agreements.append(Agreement(name, next_name, len(pairs), kendall_tau(pairs)))
    fields = [field for _, field in contested if best["architecture"] in field]
    rivals = dict(fields[-1]) if fields else {}
    own = rivals.pop(best["architecture"], best)
    tied = sum(not _clearly_beats(own, rival) for rival in rivals.values())
    behind = sum(rival["score"] > own["score"] for rival in rivals.values())
    finals = [x["metrics"] for x in (own, *rivals.values()) if x["final"]]
    images = [each["steps"] * each["batch_size"] for each in finals]
    # Networks with different batch sizes may differ by a part of a batch.
    is_equal = not finals or max(images) - min(images) < max(x["batch_size"] for x in finals)
    is_equal = is_equal or "allowed_seconds" in finals[0]  # they were given equal time instead
    margin = Z_95 * best["metrics"]["score_error"]
    return Trust(margin, agreements, len(rivals), tied, is_equal, behind)


def _ranked_by(event: Event) -> float:
    return ranking_value(event["score"], event["metrics"])


def _clearly_beats(first: Event, second: Event) -> bool:
    error = math.hypot(first["metrics"]["score_error"], second["metrics"]["score_error"])
    return first["score"] - second["score"] > Z_95 * error


def kendall_tau(pairs: Sequence[tuple[float, float]]) -> float | None:
    columns = list(zip(*pairs, strict=True))
    if len(pairs) < MIN_PAIRS or any(len(set(column)) == 1 for column in columns):
        return None
    from scipy.stats import kendalltau

    return float(kendalltau(*columns).statistic)
