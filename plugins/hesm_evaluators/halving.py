"""Successive halving within a running search, and what a surrogate learns from its levels."""

from collections.abc import Iterator
from statistics import median

from hesm.core import History, Prediction, Request, Score

MIN_PROMOTED = 2  # a level's first few results are too few to name a leader


def promotions(history: History, share: float) -> Iterator[Request]:
    """At each level, its best that has not gone on, while fewer than `share` of the level have."""
    for level in range(history.levels - 1):
        ranked = sorted(history.scored(level), key=lambda each: each.merit, reverse=True)
        waiting = [x for x in ranked if level + 1 not in history.levels_tried(x.architecture)]
        places = int(share * len(ranked))
        if places >= MIN_PROMOTED and len(ranked) - len(waiting) < places:
            yield Request(waiting[0].architecture, level + 1)


def training_data(history: History) -> list[Score]:
    """One score for each architecture, in the first level's units.

    Those at a level trade their scores, so that these fall in that level's order of merit. One that
    is still in flight counts as it was predicted, which steers the next proposals away from it.
    """
    scores = {each.architecture: each.score for each in history.results()}
    for level in range(history.levels):
        ranked = sorted(history.scored(level), key=lambda each: each.merit)
        traders = [each.architecture for each in ranked if each.architecture in scores]
        scores |= zip(traders, sorted(scores[each] for each in traders), strict=True)
    usual = median(each.score for each in history.scored())
    for trial in history.pending:
        scores.setdefault(trial.architecture, usual if trial.predicted is None else trial.predicted)
    return [Prediction(*each) for each in scores.items()]
