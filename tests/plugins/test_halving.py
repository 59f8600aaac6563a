import math

from hesm.core import History, Measurement
from hesm.core.records import Budget, Outcome, Trial
from hesm_choices.space import Choices
from hesm_evaluators.halving import promotions, training_data


def history_of(*levels):
    """Each level maps an architecture's one pick to its score."""
    history = History(Choices(values={"x": [*range(50)]}), Budget(), len(levels))
    for level, scores in enumerate(levels):
        for pick, score in scores.items():
            outcome = Outcome(score, error="failed" if math.isnan(score) else None)
            history.measurements.append(Measurement.of(Trial(0, 0, (pick,), level, None), outcome))
            history.mark_tried((pick,), level)
    return history


def promoted(history):
    return [(each.architecture, each.level) for each in promotions(history, 0.25)]


def test_the_best_that_has_not_gone_on_does_while_there_is_a_place():
    eight = {pick: pick / 10 for pick in range(8)}
    assert promoted(history_of(dict(list(eight.items())[:7]), {})) == []
    assert promoted(history_of(eight, {})) == [((7,), 1)]
    assert promoted(history_of(eight, {7: math.nan})) == [((6,), 1)]
    assert promoted(history_of(eight, {7: 0.9, 1: 0.9})) == []
    assert promoted(history_of(eight)) == []


def test_the_surrogate_learns_the_higher_levels_order_in_the_first_levels_units():
    history = history_of({0: 0.1, 1: 0.4, 2: 0.5, 3: 0.6}, {3: 0.7, 2: 0.8, 1: 0.9})
    assert [each.score for each in training_data(history)] == [0.1, 0.6, 0.5, 0.4]


def test_a_ranking_loss_outweighs_the_score():
    history = history_of({pick: pick / 10 for pick in range(8)}, {})
    for each in history.measurements:
        each.metrics["ranking_loss"] = each.score
    assert promoted(history) == [((0,), 1)]
    assert [each.score for each in training_data(history)] == [
        pick / 10 for pick in range(7, -1, -1)
    ]


def test_trials_in_flight_count_as_predicted():
    history = history_of({0: 0.1, 1: 0.3})
    history.pending += [Trial(2, 1, (8,), 0, 0.9), Trial(3, 1, (9,), 0, None)]
    assert [each.score for each in training_data(history)] == [0.1, 0.3, 0.9, 0.2]
