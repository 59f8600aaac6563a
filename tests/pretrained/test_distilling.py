"""A winner that learns from a teacher's features, on tiny backbones with random weights."""

import math
import tomllib
from pathlib import Path

import pytest
import torch
from helpers import colour_arrays, events_of, stopped
from torch import nn

import hesm
from hesm.data import find, load
from hesm.nn import Recipe
from hesm.training import BatchLoader, Device, Effort, train
from hesm_pretrained import distilling
from hesm_pretrained.distilling import Student, TeachingLoader
from hesm_pretrained.network import Head, Pooling
from hesm_pretrained.prefix import PrefixLoader, ReplayingLoader

OPTIONS = {"space.sizes": [32], "training.batch_size": 8, "plan.finalist_epochs": 0}
OPTIONS |= {"plan.winner_epochs": 2}
RECIPE = Recipe(optimizer="adamw", batch_size=8, shift=0)


def search(backbones, options=None, **arguments):
    given = {"trials": 2, "tracking": False, "progress": False, "backbone": backbones} | arguments
    return hesm.search(colour_arrays(20), options=OPTIONS | (options or {}), **given)


def teacher_of(result):
    config = tomllib.loads(Path(result.folder, "config.toml").read_text())
    return config["space"].get("teacher")


@pytest.fixture
def plain():
    return BatchLoader(load(find(colour_arrays(20))), Device.choose("cpu", "fp32"))


def first_pixels(loader):
    """A teacher whose features are three values of each image, and so can be learned."""
    images, _ = next(loader.plain(range(len(loader.data.labels)), 1000))
    return images[:, :, 0, 0]


@pytest.mark.parametrize("is_cached", [False, True])
def test_each_row_ends_with_the_features_of_its_own_image(plain, is_cached):
    prefix = nn.Identity()
    source = ReplayingLoader(plain, prefix, {}) if is_cached else PrefixLoader(plain, prefix)
    list(source.plain(plain.data.train[::2], 8))
    batches = TeachingLoader(source, first_pixels(plain)).training(RECIPE, seed=3, start=5)
    for _ in range(10):
        rows, _ = next(batches)
        assert torch.equal(rows[:, :-3].unflatten(1, (3, -1))[:, :, 0], rows[:, -3:])


@pytest.mark.parametrize("pieces", [1, 2])
def test_a_student_comes_to_predict_the_features(plain, pieces):
    loader = TeachingLoader(plain.in_pieces(pieces), first_pixels(plain))
    height, width, _ = plain.data.shape
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 8, 1), Pooling("mean", 0), Head(8, 3))
    student = Student(network, 3, torch.Size([3, height, width]))
    rows, _ = next(loader.training(RECIPE, seed=1))
    before = student.logits_and_penalty(rows)[1]
    train(student, loader, RECIPE, Effort(60), seed=0)
    assert student.logits_and_penalty(rows)[1] < before / 3


def test_the_largest_backbone_teaches_only_under_a_limit(backbones):
    assert teacher_of(search(backbones, max_params="60k")) == str(backbones[1])
    assert teacher_of(search(backbones)) is None
    assert teacher_of(search(backbones, {"space.distil": False}, max_params="60k")) is None


def test_a_teacher_that_knows_no_more_changes_nothing(backbones, monkeypatch):
    monkeypatch.setattr(distilling, "USEFUL_LOSS", 0)
    runs = search(backbones[0], {"space.teacher": backbones[1]}), search(backbones[0])
    taught, alone = (events_of(each.folder, "measurement")[-1]["metrics"] for each in runs)
    assert taught["train_loss"] == alone["train_loss"] and not taught["distilled"]


def test_a_distilling_run_resumes_and_ships_the_network_alone(backbones, monkeypatch):
    monkeypatch.setattr(distilling, "USEFUL_LOSS", math.inf)
    options = {"space.teacher": backbones[1], "checkpoint_interval": 1e-9}
    whole, alone = search(backbones[0], options), search(backbones[0])
    with stopped(lambda event: event["event"] == "checkpoint"):
        search(backbones[0], options, out="a")
    resumed = hesm.resume("a", data=colour_arrays(20), progress=False)
    losses = [
        events_of(each.folder, "measurement")[-1]["metrics"]["train_loss"]
        for each in (whole, resumed, alone)
    ]
    assert losses[0] == losses[1] > losses[2]
    assert hesm.inspect(whole.folder).params == alone.best.params
