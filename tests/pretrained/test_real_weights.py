"""With the default backbones, which are downloaded. Run them with `pytest -m online`."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import events_of, trial_rows
from sklearn.datasets import load_sample_images

import hesm
from hesm.testing import checks
from hesm_pretrained.options import DEFAULT_BACKBONES

pytestmark = pytest.mark.online
QUICK = {"tracking": False, "progress": False}


def patches(count=120, side=96):
    """Crops of scikit-learn's two photos. Each is made grey and given the same contrast."""
    rng, images = np.random.default_rng(0), []
    for photo in load_sample_images().images:
        corners = rng.integers((100, 150), (300 - side, 450 - side), (count // 2, 2))
        crops = [photo[y : y + side, x : x + side].mean(axis=2) for y, x in corners]
        images += [128 + 40 * (each - each.mean()) / each.std() for each in crops]
    return np.clip(images, 0, 255).astype(np.uint8), np.repeat([0, 1], count // 2)


def recipe_of(result):
    return events_of(result.folder, "start")[0]["config"]["training"]


def test_the_default_search_of_photos_mirrors_them_and_learns_them():
    result = hesm.search(patches(), trials=12, **QUICK)
    assert {row["status"] for row in trial_rows(result.folder)} == {"ok"}
    assert result.test_score >= 0.94
    assert recipe_of(result)["flip"]


def test_digits_are_not_mirrored_or_turned():
    options = {"plan.finalist_epochs": 0, "plan.winner_epochs": 1}
    result = hesm.search(
        "digits", backbone=DEFAULT_BACKBONES[0], trials=4, options=options, **QUICK
    )
    assert not any(recipe_of(result)[x] for x in ("flip", "flip_vertically", "quarter_turns"))
    assert result.test_score >= 0.95


@pytest.mark.parametrize("name", DEFAULT_BACKBONES)
def test_each_default_backbone_is_tuned_and_shipped_under_a_permissive_licence(name):
    text = f"{name}(size=96, blocks=8, pooling=mean+std, inner=75%)"
    result = hesm.train(text, space="pretrained", data=patches(), epochs=3, **QUICK)
    card = json.loads(Path(result.folder, "model.json").read_text())
    assert card["credits"] == {"backbone": name, "licence": "apache-2.0"}
    assert card["differences"]["model.onnx"] < 0.01
    assert result.test_score >= 0.88


def test_the_space_keeps_its_contract_with_its_defaults():
    assert [problem for each in checks("pretrained") if (problem := each.problem())] == []
