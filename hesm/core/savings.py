"""The paper's Eq. 6, from a journal."""

from collections.abc import Sequence
from dataclasses import dataclass

from hesm.core.journal import Event, select


@dataclass(frozen=True)
class Savings:
    """As printed, Eq. 6 is what the generations cost; the saving is an estimate derived from it."""

    T: int  # generations after the initial population
    N: float  # candidates in each
    r: float  # share of them that were only predicted
    t_train: float  # seconds for one architecture, over all its levels
    t_validate: float
    t_surrogate: float  # seconds in one generation
    eq6_seconds: float
    full_evaluation_seconds: float
    saved_seconds: float
    supernet_seconds: float
    initial_seconds: float
    finalist_seconds: float
    wall_seconds: float
    simulated: bool  # whether the training times are a table's records


def account(events: Sequence[Event]) -> Savings:
    measurements = select(events, "measurement")
    finals = [each for each in measurements if each["final"]]
    initial = [each for each in measurements if not each["final"] and each["generation"] == 0]
    evolved = [each for each in measurements if not each["final"] and each["generation"] > 0]
    generations = select(events, "generation")[1:]

    predicted = sum(each["predicted"] for each in generations)
    candidates = predicted + count_architectures(evolved)
    T = len(generations)
    N = _ratio(candidates, T)
    r = _ratio(predicted, candidates)
    timed = evolved or initial
    t_train = _ratio(sum(each["train_seconds"] for each in timed), count_architectures(timed))
    t_validate = _ratio(sum(each["validate_seconds"] for each in timed), count_architectures(timed))
    t_surrogate = _ratio(sum(each["surrogate_seconds"] for each in generations), T)

    eq6 = T * (N * (t_train + t_validate) * (1 - r) + t_surrogate)
    full = T * N * (t_train + t_validate)
    phases = {each["name"]: each["elapsed"] for each in reversed(select(events, "phase"))}
    return Savings(
        T=T,
        N=N,
        r=r,
        t_train=t_train,
        t_validate=t_validate,
        t_surrogate=t_surrogate,
        eq6_seconds=eq6,
        full_evaluation_seconds=full,
        saved_seconds=full - eq6,
        supernet_seconds=phases["search"] - min(phases.values()),
        initial_seconds=_seconds(initial),
        finalist_seconds=_seconds(finals),
        wall_seconds=events[-1]["elapsed"],
        simulated=events[0]["simulated"],
    )


def count_architectures(measurements: Sequence[Event]) -> int:
    return len({each["architecture"] for each in measurements})


def _seconds(measurements: Sequence[Event]) -> float:
    return sum(each["train_seconds"] + each["validate_seconds"] for each in measurements)


def _ratio(total: float, count: float) -> float:
    return total / count if count else 0.0
