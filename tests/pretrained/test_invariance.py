import numpy as np
import pytest
from helpers import colour_arrays, events_of

import hesm
from hesm.probes.invariance import is_spoiled

LABELS = np.repeat(range(20), 10)
LOSSES = np.full(200, 0.05)


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (LOSSES + 0.02, False),
        (LOSSES + 0.2, True),
        (np.where(LABELS == 3, 0.9, LOSSES), True),  # one class becomes another
    ],
)
def test_a_change_must_keep_most_of_a_heads_skill_in_every_class(changed, expected):
    assert is_spoiled(LOSSES, changed, LABELS, 0.25) == expected


def chosen(data, backbone, **given):
    options = {"space.sizes": 32, "plan.finalist_epochs": 0, "plan.winner_epochs": 0} | given
    result = hesm.search(data, backbone=backbone, trials=1, options=options, tracking=False)
    return events_of(result.folder, "start")[0]["config"]["training"]


@pytest.mark.parametrize("backbone", [0, 1])
def test_only_the_flip_that_swaps_two_classes_is_forbidden(backbones, backbone):
    images, labels = np.random.default_rng(0).integers(60, size=(60, 32, 32)), np.arange(60) % 2
    images[labels == 0, :, :10] += 190
    images[labels == 1, :, -10:] += 190
    recipe = chosen((images.astype(np.uint8), labels), backbones[backbone])
    assert (recipe["flip"], recipe["flip_vertically"]) == (False, True)


def test_the_users_setting_stays(backbones):
    recipe = chosen(colour_arrays(20), backbones[0], **{"training.flip": False})
    assert (recipe["flip"], recipe["flip_vertically"]) == (False, True)


def test_nothing_is_changed_if_no_head_learns_anything(backbones):
    noise = np.random.default_rng(0).integers(256, size=(200, 8, 8), dtype=np.uint8)
    recipe = chosen((noise, np.arange(200) % 2), backbones[0])
    assert recipe == {"flip": False, "flip_vertically": False, "quarter_turns": False, "crop": 1}
