"""Which choices mattered most among the architectures that a search measured."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata

from hesm.core import Array

MIN_ARCHITECTURES = 8
MAX_NUMBERS = 6  # a choice with more distinct ones is cut into quarters


class Influence(NamedTuple):
    choice: str
    share: float  # of the variance of the scores' ranks
    best_value: Hashable


def influences(
    choices: Sequence[Mapping[str, Hashable]], scores: Sequence[float]
) -> list[Influence]:
    """The choices that explain more than chance would, strongest first. Higher scores are better.

    Each is taken alone, and its share is Kelley's ε², which is zero on average for noise.
    """
    ranks = rankdata(scores)
    if len(ranks) < MIN_ARCHITECTURES or not ranks.var():
        return []
    found = (_influence(name, [each[name] for each in choices], ranks) for name in choices[0])
    return sorted((each for each in found if each.share > 0), key=lambda each: -each.share)


def _influence(choice: str, values: list[Any], ranks: Array) -> Influence:
    groups = defaultdict(list)
    for value, rank in zip(_binned(values), ranks, strict=True):
        groups[value].append(rank)
    freedom = len(ranks) - len(groups)
    if len(groups) == 1 or freedom < len(ranks) / 2:
        return Influence(choice, 0.0, None)
    within = sum(len(each) * np.var(each) for each in groups.values()) / freedom
    # Each mean is drawn toward the overall one, so that one lucky trial does not name the best.
    best = max(groups, key=lambda x: (sum(groups[x]) + ranks.mean()) / (len(groups[x]) + 1))
    return Influence(choice, float(1 - within / ranks.var(ddof=1)), best)


def _binned(values: list[Any]) -> list[Any]:
    if len(set(values)) <= MAX_NUMBERS or not all(type(x) in (int, float) for x in values):
        return values
    numbers = np.array(values)
    quarters = np.searchsorted(np.quantile(numbers, [0.25, 0.5, 0.75]), numbers)
    names = {}
    for quarter in set(quarters):
        low, high = np.quantile(numbers[quarters == quarter], [0, 1])
        names[quarter] = f"{low:g}" if low == high else f"{low:g} to {high:g}"
    return [names[each] for each in quarters]
