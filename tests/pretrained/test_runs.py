"""Searches in the space `pretrained`, on tiny backbones with random weights."""

import json
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from helpers import cli_json, colour_arrays, context_for, events_of, stopped, trial_rows
from PIL import Image

import hesm
from hesm.data import Shape, decoding, find, load
from hesm.nn import Brief
from hesm.runner.auto import possible_spaces
from hesm.runs.config import combine
from hesm.runs.presets import SEARCH_PRESETS
from hesm.training import Device, Task, Training
from hesm_pretrained import probing
from hesm_pretrained.space import PretrainedSpace
from hesm_pretrained.timetable import Timetable

OPTIONS = {"space.sizes": [32, 48], "training.batch_size": 8}
OPTIONS |= {"plan.finalist_epochs": 1, "plan.winner_epochs": 2}


def search(data, backbones, options=None, **arguments):
    given = {"trials": 9, "tracking": False, "progress": False} | arguments
    return hesm.search(data, backbone=backbones, options=OPTIONS | (options or {}), **given)


@pytest.fixture(scope="module")
def stripes(tmp_path_factory):
    """Grey, oblong images of differing sizes, so noisy that no network gets them all."""
    root, rng = tmp_path_factory.mktemp("stripes"), np.random.default_rng(0)
    for number in range(120):
        height, width = rng.integers(50, 60), rng.integers(80, 100)
        waves = np.indices((height, width))[number % 2] / 3 + rng.uniform(0, 6)
        pixels = rng.normal(128 + rng.uniform(0, 30) * np.sin(waves), 40).clip(0, 255)
        (folder := root / ("lying", "standing")[number % 2]).mkdir(exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number}.png")
    return root


@pytest.fixture(scope="module")
def result(stripes, backbones, tmp_path_factory):
    return search(stripes, backbones, out=tmp_path_factory.mktemp("pretrained") / "run")


def test_candidates_are_probed_and_leaders_tuned(result):
    rows = trial_rows(result.folder)
    assert {row["status"] for row in rows} == {"ok"}
    assert [int(row["steps"]) for row in rows if row["stage"] == "candidate"] == [0] * 9
    assert (rows[-1]["stage"], rows[-1]["steps"]) == ("winner", "20")
    assert result.predicted > 0 and result.savings.T > 0


def test_the_test_score_is_that_of_the_shipped_file(result, stripes):
    catalogue = find(stripes)
    files = [stripes / catalogue.store.name(index) for index in load(catalogue).test]
    labels = hesm.predict(result.folder, files)
    right = [each.label == Path(each.path).parent.name for each in labels]
    assert result.test_score == pytest.approx(np.mean(right))


def test_the_model_names_its_backbone_and_licence(result):
    session = onnxruntime.InferenceSession(f"{result.folder}/model.onnx")
    about = session.get_modelmeta().custom_metadata_map
    assert (about["backbone"], about["licence"]) == (result.best.text.split("(")[0], "cc0-1.0")
    assert about["mode"] == "L" and int(about["width"]) > int(about["height"])


def test_the_other_commands_take_the_run(result):
    assert hesm.inspect(result.folder).params == result.best.params
    hesm.report(result.folder)
    assert result.best.text in Path(result.folder, "report.html").read_text()
    trained = hesm.train(result.folder, epochs=1, tracking=False, progress=False)
    assert (trained.best.text, trained.image_size) == (result.best.text, result.image_size)


@pytest.mark.parametrize("kind", ["measurement", "checkpoint"])
def test_a_killed_run_ends_as_an_unbroken_one(result, stripes, backbones, kind):
    with stopped(lambda event: event["event"] == kind and event.get("trial", 7) == 7):
        search(stripes, backbones, {"checkpoint_interval": 1e-9}, out="a")
    hesm.resume("a", progress=False)
    assert trial_rows("a") == trial_rows(result.folder)
    assert (
        Path("a/model.safetensors").read_bytes()
        == Path(result.folder, "model.safetensors").read_bytes()
    )


@pytest.mark.slow
def test_workers_probe_and_tune(stripes, backbones):
    done = search(stripes, backbones, workers=2)
    assert done.failed == 0 and done.measured == 9
    assert "finalist" in {row["stage"] for row in trial_rows(done.folder)}


def test_a_finished_run_can_be_extended(backbones):
    first = search(colour_arrays(20), backbones, trials=3)
    longer = hesm.resume(first.folder, data=colour_arrays(20), trials=6, progress=False)
    assert (longer.measured, longer.failed, longer.test_score) == (6, 0, 1)


@pytest.mark.parametrize("shape", [(8, 8), (10, 300)])
def test_three_images_a_class_of_an_odd_shape(backbones, shape):
    assert search(colour_arrays(3, shape), backbones, trials=4).failed == 0


def test_files_are_decoded_once_and_a_body_is_run_once(backbones, monkeypatch):
    calls = {"_write": [], "pool_every_cut": []}
    for module, name in ((decoding, "_write"), (probing, "pool_every_cut")):
        original, seen = getattr(module, name), calls[name]
        monkeypatch.setattr(
            module, name, lambda *x, f=original, seen=seen: seen.append(x[1]) or f(*x)
        )
    done = search(colour_arrays(20, (48, 48)), backbones[0], trials=12)
    assert len(calls["_write"]) == 1
    assert sorted(each.size for each in calls["pool_every_cut"]) == [32, 48]
    assert (done.measured, done.test_score) == (12, 1)


def test_a_tuning_that_does_harm_is_not_kept(backbones, monkeypatch):
    def forget(task, network, effort, seed):
        for each in network.parameters():
            each.data.zero_()
        return Training(10, 0.0, 0.0)

    monkeypatch.setattr(Task, "train", forget)
    spoiled = search(colour_arrays(20), backbones[0], trials=1)
    metrics = events_of(spoiled.folder, "measurement")[-1]["metrics"]
    assert metrics["steps"] > 0 and not metrics["tuned"]
    assert spoiled.test_score == 1


def test_a_tuning_that_diverges_leaves_the_head(backbones):
    done = search(colour_arrays(20), backbones[0], {"training.learning_rate": 1e30}, trials=1)
    assert (done.failed, done.test_score) == (0, 1)


def test_a_tuned_network_is_ranked_by_more_than_a_lucky_validation_split(backbones):
    images, labels = colour_arrays(40)
    labels[::4] = (labels[::4] + 1) % 3
    data = {"train": (images, labels), "val": colour_arrays(5, seed=1)}
    winner = events_of(search(data, backbones[0], trials=2).folder, "measurement")[-1]
    assert winner["score"] == 1
    assert winner["metrics"]["ranking_loss"] > 0.1 > winner["metrics"]["first_loss"]


@pytest.mark.parametrize(
    ("limits", "sizes"),
    [
        ({}, {"conv": [96, 128, 160], "vit": [160]}),
        ({"flops": 1e12}, {x: [32, 48, 64, 96, 128, 160] for x in ("conv", "vit")}),
    ],
)
def test_small_sizes_are_searched_only_for_speed(backbones, limits, sizes):
    space = PretrainedSpace(backbones=backbones)
    context, device = context_for(space, Shape(160, 160, 3)), Device.choose("cpu")
    brief = Brief(context, (100, 20, 20), 300, False, limits, device, nullcontext, print)
    adapted = space.adapt(brief)
    assert {name: adapted.sizes_of(name) for name in adapted.sources} == sizes


def test_limits_hold_and_bring_pruning_in(backbones):
    done = search(colour_arrays(20), backbones, max_params="40k", trials=12)
    rows = trial_rows(done.folder)
    assert max(int(row["params"]) for row in rows) <= 40_000
    assert any("inner" in row["architecture"] for row in rows)


def test_a_run_under_a_time_limit_tunes_even_if_a_timing_stalls(photos, backbones, monkeypatch):
    timings = iter([1.0])
    monkeypatch.setattr(Timetable, "_time_one_pass", lambda *_: next(timings, 1e-5))
    flags = [f"--data={photos}", f"--backbone={backbones[0]}", "--time=15s", "--no-tracking"]
    done = cli_json("run", *flags, "--trials=3")
    assert (trial_rows(done["folder"])[-1]["stage"], done["test_score"]) == ("winner", 1)
    assert int(trial_rows(done["folder"])[-1]["steps"]) > 0
    assert json.loads(Path(done["folder"], "model.json").read_text())["space"] == "pretrained"


@pytest.mark.parametrize(
    ("settings", "spaces"),
    [
        ({}, ["darts"]),
        ({"space": "auto"}, ["pretrained", "convnet"]),
        ({"space.backbones": "x"}, ["pretrained"]),
        ({"data": "x"}, ["pretrained", "convnet"]),
        ({"data": "x", "network.height": 64, "training.flip": True}, ["pretrained", "convnet"]),
        ({"data": "x", "space": "pretrained"}, ["pretrained"]),
        ({"data": "x", "space": "nb201"}, ["nb201"]),
        ({"data": "x", "space.sizes": [64]}, ["pretrained"]),
        ({"data": "x", "space.epochs": 3, "space.sizes": 32}, ["convnet"]),
        ({"data": "x", "space.free_edges": True}, ["darts"]),
        ({"data": "x", "supernet": "single-path"}, ["darts"]),
        ({"data": "x", "network.channels": 8}, ["darts"]),
        ({"data": "x", "plan.supernet_epochs": 1}, ["darts"]),
        ({"data": "x"} | SEARCH_PRESETS["paper"], ["darts"]),
    ],
)
def test_what_auto_stands_for(settings, spaces):
    assert [each.choice("space")[0] for each in possible_spaces(combine(settings), {})] == spaces


@pytest.mark.parametrize(
    ("backbone", "says"),
    [
        ("resnet18.a1_in1", "Did you mean 'resnet18.a1_in1k'"),
        ("no/such/folder", "has no config.json"),
        ("resnet18.a1_in1k", "not in the cache.*Connect once"),
    ],
)
def test_a_backbone_that_cannot_be_had_is_refused(photos, backbone, says, tmp_path):
    with pytest.raises(hesm.InputError, match=says):
        search(photos, backbone)
    assert not list(tmp_path.iterdir())
