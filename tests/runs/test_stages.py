"""The stages of a search on images, in both spaces, and what it says of its own verdict."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import QUICK, cli, colour_arrays, context_for, supernet_task, trial_rows

import hesm
from hesm.cells import Stack
from hesm.cells.nn import Parts
from hesm.data import Shape, find
from hesm.data import load as load_images
from hesm.nn import Recipe
from hesm.runs.trust import assess_trust
from hesm.training import BatchLoader, Device, Effort, train
from hesm.views.facts import trust_in_words
from hesm_nb201.space import Nb201Space
from hesm_nb201.table import load

SPACE = Nb201Space()


def test_nb201_networks_have_the_published_parameters():
    context = context_for(SPACE, Shape(32, 32, 3), cells=15, channels=16)
    rng = np.random.default_rng(0)
    for _ in range(10):
        cell = tuple(rng.integers(1, 5, size=6).tolist())  # we leave out what `none` cuts off
        # Some seeds' records are those of another cell that the benchmark takes as equal.
        published = [each.params for each in load("cifar10").records[cell]]
        assert SPACE.network(cell, context).cost().params in published


@pytest.mark.parametrize("cell", [(0,) * 6, (3, 0, 4, 0, 0, 1), (1,) * 6, (3, 2, 4, 1, 2, 3)])
@pytest.mark.parametrize("size", [(1, 1), (9, 14), (33, 33)])
def test_any_nb201_cell_trains_at_any_size(cell, size):
    network = SPACE.stack_cells(cell, Stack(4, 3, 5, auxiliary=True), Parts())
    images = torch.randn(2, 3, *size).contiguous(memory_format=torch.channels_last)
    logits, auxiliary = network.training_logits(images, None)
    (logits + auxiliary).sum().backward()
    assert logits.shape == auxiliary.shape == (2, 5)
    assert network.head.weight.grad.isfinite().all()


def test_nb201_starts_near_the_identity_in_a_supernet_alone():
    task, cell = supernet_task(SPACE, colour_arrays(), cells=3), (3,) * 6

    def centre(network):
        return network.stages[0][0].operations[0][0].weight[..., 1, 1].diagonal().mean().item()

    assert centre(SPACE.network(cell, task.context).build()) == pytest.approx(0, abs=0.1)
    assert centre(task.network(cell, task.parts(0))) == pytest.approx(1, abs=0.1)


def test_the_ranking_loss_is_the_mean_over_the_second_half():
    loader = BatchLoader(load_images(find(colour_arrays())), Device.choose("cpu"))
    network, curve = SPACE.stack_cells((3,) * 6, Stack(3, 4, 3), Parts()), []
    done = train(network, loader, Recipe(batch_size=8), Effort(10), 0, curve.append)
    assert done.loss == pytest.approx(np.mean([each.loss for each in curve[5:]]))


def test_leaders_earn_longer_training_and_the_shipped_network_has_the_full_size():
    options = QUICK["options"] | {"plan.semifinalist_epochs": 3, "network.search_channels": 2}
    arguments = QUICK | {"options": options, "trials": 12}
    result = hesm.search(colour_arrays(), **arguments)
    rows = trial_rows(result.folder)
    steps = {row["stage"]: int(row["steps"]) for row in rows}
    assert steps["semifinalist"] > steps["candidate"]
    semifinalists, finalists = (
        {row["architecture"] for row in rows if row["stage"] == stage}
        for stage in ("semifinalist", "finalist")
    )
    assert len(semifinalists) == 2
    assert finalists == semifinalists
    assert json.loads(Path(result.folder, "model.json").read_text())["network"]["channels"] == 4
    assert hesm.export(result.folder, "model.onnx").largest_difference < 1e-3
    assert "95% interval" in cli("resume", result.folder).output


@pytest.mark.parametrize(
    ("changes", "by_loss"),
    [
        ({}, {"candidate", "finalist"}),
        ({"plan.finalist_epochs": 3}, {"candidate"}),  # they could learn the images by heart
        ({"plan.winner_epochs": 0}, {"candidate"}),  # the last stage's score is the result
        ({"plan.rank_by": "score"}, set()),
    ],
)
def test_short_trainings_are_ranked_by_their_training_loss(changes, by_loss):
    arguments = QUICK | {"options": QUICK["options"] | changes}
    rows = trial_rows(hesm.search(colour_arrays(), **arguments).folder)
    assert {row["stage"] for row in rows if row["ranking_loss"]} == by_loss
    if by_loss:
        ranked = sorted(rows[:4], key=lambda row: float(row["ranking_loss"]))
        assert [x["architecture"] for x in rows[4:6]] == [x["architecture"] for x in ranked[:2]]


@pytest.mark.parametrize(("named", "is_skipped"), [(None, True), ("single-path", False)])
def test_long_enough_candidates_skip_the_supernet_unless_it_is_asked_for(named, is_skipped):
    options = QUICK["options"] | {"plan.candidate_epochs": 25, "plan.supernet_epochs": None}
    arguments = QUICK | {"options": options, "trials": 1}
    result = hesm.search(colour_arrays(), supernet=named, **arguments)
    plan = tomllib.loads(Path(result.folder, "config.toml").read_text())["plan"]
    assert (plan["supernet_epochs"] == 0) == is_skipped
    assert any("No supernet" in note for note in result.notes) == is_skipped


def journal(*levels):
    return [{"event": "start", "levels": ["short", "long", "winner"]}] + [
        {"event": "measurement", "level": level, "architecture": name, "score": score}
        | {"metrics": {"score_error": 0.01, "steps": 9, "batch_size": 8}, "final": level > 0}
        for level, scores in enumerate(levels)
        for name, score in scores.items()
    ]


def test_trust():
    short = {"a": 0.5, "b": 0.6, "c": 0.7, "d": 0.1}
    trust = assess_trust(journal(short, {"a": 0.70, "b": 0.80, "c": 0.79}, {"b": 0.9}), winner=7)
    (agreement,) = trust.agreements
    assert (agreement.architectures, agreement.tau) == (3, pytest.approx(1 / 3))
    assert (trust.margin, trust.runners_up, trust.tied) == (pytest.approx(0.0196), 2, 1)
    assert "cannot be told from 1 of its 2" in trust_in_words(trust)[-1]
    clear = assess_trust(journal(short, {"a": 0.7, "b": 0.8}, {"b": 0.9}), winner=6)
    assert "exceeds" in trust_in_words(clear)[-1]


def test_agreement_is_between_what_ranked_each_stage():
    events = journal({"a": 0.1, "b": 0.2, "c": 0.3}, {"a": 0.4, "b": 0.5, "c": 0.6}, {"c": 0.9})
    for each in events[1:4]:
        each["metrics"]["ranking_loss"] = each["score"]
    assert assess_trust(events, winner=6).agreements[0].tau == -1


def test_finalists_that_the_clock_cut_short_are_owned_up_to():
    events = journal({"a": 0.5, "b": 0.6}, {"a": 0.7, "b": 0.8}, {"b": 0.9})
    assert assess_trust(events, winner=4).equal_steps
    events[3]["metrics"]["steps"] = 5
    assert "did not all train as long" in trust_in_words(assess_trust(events, winner=4))[-1]
