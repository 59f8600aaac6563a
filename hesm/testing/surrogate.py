"""A surrogate's contract."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from scipy.stats import kendalltau

from hesm.core import Architecture, Array
from hesm.core.predictor import inputs_for
from hesm.core.surrogate import SurrogateInput
from hesm.testing.common import replays_from_a_journal
from hesm.testing.subject import Subject, merit, require

TAUGHT, ASKED = 40, 60


def declares_its_input(subject: Subject) -> None:
    """Set `input` to "onehot", "features" or "architectures"."""
    declared = subject.build().input
    require(declared in get_args(SurrogateInput.__value__), f"Its `input` is {declared!r}")


def predicts_one_score_for_each_input(subject: Subject) -> None:
    """Return a flat array of finite numbers, or a tuple of it and the standard deviations."""
    for count in (ASKED, 1):
        _answer(subject, subject.samples(TAUGHT), asked=count)


def repeats_with_the_same_seed(subject: Subject) -> None:
    """Take every random draw from the seed that `fit` is given, as in `random_state=seed`."""
    first, second = (_answer(subject, subject.samples(TAUGHT)) for _ in range(2))
    require(np.array_equal(first, second), "Two fits with one seed predict differently")


def learns_from_one_sample(subject: Subject) -> None:
    """The first fit may have a single measurement. Bound counts of neighbours or folds by
    `len(scores)`."""
    _answer(subject, subject.samples(1))


def learns_from_constant_scores(subject: Subject) -> None:
    """All scores may be equal, so do not divide by their spread."""
    for score in (0.0, 0.5):
        _answer(subject, subject.samples(TAUGHT), np.full(TAUGHT, score))


def learns_from_equal_inputs(subject: Subject) -> None:
    """Different architectures may look alike, so add a little noise to a kernel's diagonal."""
    _answer(subject, subject.samples(4) * 2, np.arange(8.0))


def leaves_the_scores_unchanged(subject: Subject) -> None:
    """The scores belong to the caller. Write `scores = scores - mean`, not `scores -= mean`."""
    scores = np.arange(TAUGHT, dtype=float)
    _answer(subject, subject.samples(TAUGHT), scores)
    require(np.array_equal(scores, np.arange(TAUGHT)), "`fit` changed its argument")


def predicts_higher_for_better(subject: Subject) -> None:
    """Predict the scores themselves, in the inputs' order. Higher is always better."""
    taught, scores, rising, falling = _opposite_fits(subject)
    if not np.array_equal(rising, falling):  # else it is a proxy, which learns nothing
        tau = np.nan_to_num(kendalltau(rising[0] - falling[0], scores).statistic)
        require(tau > 0.2, f"On its own {len(taught)} training samples, its Kendall τ is {tau:.2f}")


def learns_again_at_each_fit(subject: Subject) -> None:
    """One instance is fitted in every generation, each time on all the measurements so far."""
    taught, scores, rising, falling = _opposite_fits(subject)
    surrogate = subject.build()
    first, second = (_answer(subject, taught, x * scores, taught, surrogate) for x in (1, -1))
    is_stale = np.array_equal(first, second) and not np.array_equal(rising, falling)
    require(not is_stale, "A second fit, on the opposite scores, changed no prediction")


def _opposite_fits(subject: Subject) -> tuple[list[Architecture], Array, Array, Array]:
    """Architectures, scores, and the answers after learning those scores or their negatives."""
    space, taught = subject.space(), subject.samples(TAUGHT)
    scores = np.array([merit(space, each) for each in taught])
    rising, falling = (_answer(subject, taught, sign * scores, taught) for sign in (1, -1))
    return taught, scores, rising, falling


def _answer(
    subject: Subject,
    taught: Sequence[Architecture],
    scores: Array | None = None,
    asked: int | Sequence[Architecture] = ASKED,
    surrogate: Any = None,
) -> Array:
    """A surrogate's means and standard deviations, which must be well formed."""
    surrogate, space = surrogate or subject.build(), subject.space()
    if scores is None:
        scores = np.array([merit(space, each) for each in taught])
    if isinstance(asked, int):
        asked = subject.samples(asked, seed=1)
    surrogate.fit(inputs_for(surrogate, space, taught), scores, 7)
    answer: Any = surrogate.predict(inputs_for(surrogate, space, asked))
    mean, std = answer if isinstance(answer, tuple) else (answer, np.zeros(len(asked)))
    for shape in map(np.shape, (mean, std)):
        require(shape == (len(asked),), f"For {len(asked)} inputs it returned the shape {shape}")
    require(np.isfinite([mean, std]).all(), "It predicted NaN or infinity")
    require(np.min(std) >= 0, "It gave a negative standard deviation")
    return np.array([mean, std])


RULES = [
    declares_its_input,
    predicts_one_score_for_each_input,
    repeats_with_the_same_seed,
    learns_from_one_sample,
    learns_from_constant_scores,
    learns_from_equal_inputs,
    leaves_the_scores_unchanged,
    predicts_higher_for_better,
    learns_again_at_each_fit,
    replays_from_a_journal,
]
