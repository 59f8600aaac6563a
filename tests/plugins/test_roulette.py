from collections import Counter

import numpy as np
import pytest

from hesm.core import Measurement, Prediction
from hesm_evolution.roulette import Roulette


class Pairing:
    """A space whose children show their parents."""

    def cross(self, first, second, rng):
        return first, second


def measured(name, score):
    return Measurement(0, 0, name, 0, None, score, 0, 0, {}, {}, None)


def parents(roulette):
    children = roulette.ask(Pairing(), 4000, np.random.default_rng(0))
    return [Counter(side) for side in zip(*children, strict=True)]


def test_the_archive_keeps_the_best_measured_and_no_prediction():
    roulette = Roulette(elite=2, crossover=1, immigrants=0)
    roulette.tell([measured("a", 0.9), measured("b", 0.5), measured("c", 0.1)])
    roulette.tell([measured("d", 0.7), Prediction("e", 1.0)])
    population, archive = parents(roulette)
    assert (set(population), set(archive)) == ({"d", "e"}, {"a", "d"})


@pytest.mark.parametrize(
    ("wheel", "scores", "share"),
    [("score", (0.8, 0.2), 0.8), ("rank", (0.8, 0.2), 2 / 3), ("score", (-1, -5), 2 / 3)],
)
def test_slices_of_the_wheel(wheel, scores, share):
    roulette = Roulette(wheel=wheel, crossover=1, immigrants=0)
    roulette.tell(list(map(measured, "ab", scores, strict=True)))
    assert parents(roulette)[0]["a"] / 4000 == pytest.approx(share, abs=0.03)
