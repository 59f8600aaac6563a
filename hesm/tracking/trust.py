"""How far a search's verdict can be trusted, by the evidence in its own journal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from hesm.core.journal import Event, select
from hesm.core.records import guide

LEAST_PAIRS = 3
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
    for (name, cheap), (next_name, dear) in pairwise(contested):
        pairs = [(_guide(cheap[key]), _guide(dear[key])) for key in dear if key in cheap]
        agreements.append(Agreement(name, next_name, len(pairs), kendall_tau(pairs)))
    fields = [field for _, field in contested if best["architecture"] in field]
    rivals = dict(fields[-1]) if fields else {}
    own = rivals.pop(best["architecture"], best)
    tied = sum(not _clearly_beats(own, rival) for rival in rivals.values())
    steps = {x["metrics"].get("steps") for x in (own, *rivals.values()) if x["final"]}
    margin = Z_95 * best["metrics"]["score_error"]
    return Trust(margin, agreements, len(rivals), tied, equal_steps=len(steps) <= 1)


def doubts(trust: Trust) -> list[str]:
    """The same in sentences."""
    said = [
        f"The order of {x.architectures} architectures as {x.stage}s agrees with their order as "
        f"{x.next_stage}s at Kendall τ = {x.tau:.2f}."
        for x in trust.agreements
        if x.tau is not None
    ]
    if trust.tied:
        said.append(
            f"The winner cannot be told from {trust.tied} of its {trust.runners_up} runners-up: "
            "it has no lead beyond the noise of the validation images."
        )
    elif trust.runners_up:
        said.append("The winner's lead over the runners-up exceeds the validation images' noise.")
    if not trust.equal_steps:
        said.append("The time ran out for some finalists, so they did not all train as long.")
    return said


def _guide(event: Event) -> float:
    return guide(event["score"], event["metrics"])


def _clearly_beats(first: Event, second: Event) -> bool:
    error = math.hypot(first["metrics"]["score_error"], second["metrics"]["score_error"])
    return first["score"] - second["score"] > Z_95 * error


def kendall_tau(pairs: Sequence[tuple[float, float]]) -> float | None:
    columns = list(zip(*pairs, strict=True))
    if len(pairs) < LEAST_PAIRS or any(len(set(column)) == 1 for column in columns):
        return None
    from scipy.stats import kendalltau

    return float(kendalltau(*columns).statistic)
