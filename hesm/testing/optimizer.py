"""An optimizer's contract."""

from collections.abc import Sequence

from hesm.core import Architecture, Measurement, Prediction, Score, derive_rng
from hesm.core.records import Outcome, Trial
from hesm.testing.common import replays_from_a_journal
from hesm.testing.subject import Subject, require

VARIED = [0.2, 0.9, 0.4, 0.7, 0.1, 0.6]


def proposes_before_any_score(subject: Subject) -> None:
    """The first `ask` comes before any `tell`, and a `tell` may be empty. Sample until you know
    more."""
    _proposals(subject)
    _proposals(subject, [])


def proposes_as_many_as_asked(subject: Subject) -> None:
    """Return a list of `count` architectures, made by the space's `sample`, `mutate` or `cross`."""
    _proposals(subject, _measured(subject, VARIED))


def repeats_with_the_same_generator(subject: Subject) -> None:
    """Take every random draw from the generator that `ask` is given."""
    first, second = (_proposals(subject, _measured(subject, VARIED)) for _ in range(2))
    require(first == second, "With one generator and the same scores, it proposed differently")


def copes_with_one_score(subject: Subject) -> None:
    """A generation may have a single measurement, so draw parents with replacement."""
    _proposals(subject, _measured(subject, [0.5]))


def copes_with_constant_and_negative_scores(subject: Subject) -> None:
    """Scores may be equal, zero or negative. Weight parents by rank, not by score."""
    for scores in ([0.0] * 6, [0.5] * 6, [each - 0.5 for each in VARIED]):
        _proposals(subject, _measured(subject, scores))


def copes_with_predictions_alone(subject: Subject) -> None:
    """A generation may have no measurement. `score.measured` says which kind a score is."""
    predictions = list(map(Prediction, subject.samples(len(VARIED), seed=1), VARIED, strict=True))
    _proposals(subject, predictions)
    _proposals(subject, _measured(subject, VARIED), predictions)


def _measured(subject: Subject, scores: Sequence[float]) -> list[Measurement]:
    trials = (Trial(n, 0, x, 0, None) for n, x in enumerate(subject.samples(len(scores))))
    return list(map(Measurement.of, trials, map(Outcome, scores), strict=True))


def _proposals(subject: Subject, *generations: Sequence[Score]) -> list[Architecture]:
    """What a new optimizer proposes after these generations, which must be well formed."""
    optimizer, space, rng = subject.build(), subject.space(), derive_rng(0, "ask")
    for scores in generations:
        optimizer.ask(space, 6, rng)
        optimizer.tell(scores)
    for count in (1, 50):
        proposals = optimizer.ask(space, count, rng)
        require(len(proposals) == count, f"Asked for {count}, it proposed {len(proposals)}")
        for each in proposals:
            require(space.parse(space.format(each)) == each, f"{each!r} is not of the space")
    return list(proposals)


RULES = [
    proposes_before_any_score,
    proposes_as_many_as_asked,
    repeats_with_the_same_generator,
    copes_with_one_score,
    copes_with_constant_and_negative_scores,
    copes_with_predictions_alone,
    replays_from_a_journal,
]
