"""`--space auto`, with tiny backbones whose weights are random, and so know nothing."""

import numpy as np
import pytest
from helpers import events_of, stopped, trial_rows
from hypothesis import given
from hypothesis import strategies as st

import hesm
from hesm.data import decoding
from hesm.probes import scaled_error
from hesm.runner import images
from hesm_convnet.space import ConvnetSpace
from hesm_pretrained import probing
from hesm_pretrained.architecture import parse_subnetwork

EPOCHS = {"plan.finalist_epochs": 0, "plan.winner_epochs": 3}
QUICK = {"trials": 2, "options": EPOCHS, "tracking": False, "progress": False}


@pytest.fixture(autouse=True)
def tiny_spaces(monkeypatch, backbones):
    """As the default backbones would, without a download."""
    real = images.possible_spaces

    def possible_spaces(config, objects):
        first, *others = real(config, objects)
        options = {"backbones": backbones, "sizes": [32]}
        return [first.with_space("pretrained", options) if others else first, *others]

    monkeypatch.setattr(images, "possible_spaces", possible_spaces)


def counted(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *x: calls.append(x) or real(*x))
    return calls


def space_of(result):
    return events_of(result.folder, "start")[0]["config"]["space"]["name"]


@pytest.fixture(scope="module")
def spots(tmp_path_factory):
    """The class is the corner that has a spot, which a backbone's pooled features hardly show."""
    labels, path = np.arange(400) % 4, tmp_path_factory.mktemp("spots") / "spots.npz"
    pixels = np.random.default_rng(0).integers(100, size=(400, 16, 16), dtype=np.uint8)
    for image, label in zip(pixels, labels, strict=True):
        image[3 + 7 * (label // 2) :, 3 + 7 * (label % 2) :][:3, :3] += 80
    np.savez(path, images=pixels, labels=labels)
    return path


def test_a_search_is_from_scratch_where_backbones_do_not_help(spots, monkeypatch):
    decodings = counted(monkeypatch, decoding, "_write")
    result = hesm.search(spots, **QUICK)
    assert space_of(result) == "convnet" and len(decodings) == 1
    assert sum("This run searches `convnet`" in each for each in result.notes) == 1
    named = hesm.search(spots, space="convnet", **QUICK)
    assert trial_rows(result.folder) == trial_rows(named.folder)

    with stopped(lambda event: event["event"] == "measurement"):
        hesm.search(spots, out="killed", **QUICK)
    assert trial_rows(hesm.resume("killed", progress=False).folder) == trial_rows(named.folder)


def test_a_tie_goes_to_pretrained_networks_and_no_probe_is_paid_for_twice(photos, monkeypatch):
    passes = counted(monkeypatch, probing, "pool_every_cut")
    result = hesm.search(photos, **QUICK)
    assert space_of(result) == "pretrained"
    bodies = [body for _, body, *_ in passes]
    assert parse_subnetwork(trial_rows(result.folder)[0]["architecture"]).body == bodies[0]
    assert len(bodies) == len(set(bodies))


def test_a_rate_for_tuning_is_not_used_to_train_from_scratch(spots):
    options = EPOCHS | {"training.learning_rate": 1e-4, "plan.winner_epochs": 0.1}
    assert space_of(hesm.search(spots, **QUICK | {"options": options})) == "pretrained"


def test_a_rival_that_cannot_start_leaves_the_run_to_the_first_space(spots, monkeypatch):
    def size_ladder(space, context):
        raise hesm.InputError("No room.")

    monkeypatch.setattr(ConvnetSpace, "size_ladder", size_ladder)
    result = hesm.search(spots, **QUICK | {"options": EPOCHS | {"plan.winner_epochs": 0.1}})
    assert space_of(result) == "pretrained" and any("No room." in each for each in result.notes)


@given(st.floats(0, 1), st.integers(2, 1000), st.floats(0.01, 1))
def test_more_learning_lowers_an_error_unless_it_is_that_of_guessing(error, classes, factor):
    guessing = 1 - 1 / classes
    least = factor * min(error, guessing)
    assert least - 1e-9 <= scaled_error(error, classes, factor) <= min(error, guessing) + 1e-9
    assert scaled_error(guessing, classes, factor) == pytest.approx(guessing)
    assert scaled_error(1e-6, classes, factor) == pytest.approx(1e-6 * factor, rel=1e-3)
