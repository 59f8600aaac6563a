import itertools
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import DARTS_V2, DEVICES, colour_arrays
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hesm.cells import Stack
from hesm.cells.nn import Parts
from hesm.data import Shape, find, load
from hesm.data.pixels import fit
from hesm.nn import Recipe
from hesm.nn.layers import Network
from hesm.training import BatchLoader, Device, Effort, evaluate, recalibrate, train
from hesm.training.augmentation import crop_and_turn, cut_out, drop_paths, resize, shift_and_flip
from hesm.training.optimizers import SGD, Muon
from hesm_darts.space import DartsSpace

SPACE = DartsSpace()
CPU = Device.choose("cpu")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
@pytest.mark.parametrize(
    "recipe",
    [
        {},
        {"optimizer": "sgd", "learning_rate": 0.1, "weight_decay": 3e-4, "schedule": "cosine"},
        {"flip": True, "cutout": 0.3, "drop_path": 0.2, "auxiliary_weight": 0.4},
    ],
)
def test_every_recipe_learns(device, precision, recipe):
    if (device, precision, CPU.precision) == ("cpu", "bf16", "fp32") and "flip" in recipe:
        pytest.skip("the auxiliary head takes minutes in emulated bf16")
    loader = BatchLoader(load(find(colour_arrays(30))), Device.choose(device, precision))
    stack = Stack(3, 4, 3, auxiliary="auxiliary_weight" in recipe)
    genotype = SPACE.parse(DARTS_V2.replace("sep_conv_3x3', 1", "skip_connect', 1"))
    network = SPACE.stack_cells(genotype, stack, Parts(device=device))
    curve = []
    done = train(network, loader, Recipe(batch_size=8, **recipe), Effort(30), 0, curve.append)
    recalibrate(network, loader)
    assert evaluate(network, loader, loader.data.test).score == 1
    assert done.steps == curve[-1].step == 30


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's account of memory")
def test_images_that_were_read_do_not_stay_in_the_memory_of_the_process(monkeypatch):
    def mapped_kilobytes():
        return int(re.search(r"RssFile:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    monkeypatch.setattr("hesm.training.loader.MAX_MAPPED_BYTES", 2**20)
    images = np.memmap("images", np.uint8, "w+", shape=(600, 128, 128, 3))
    images[:] = 7
    data = replace(load(find(colour_arrays(200))), images=images)
    loader = BatchLoader(data, CPU, [0], [1])
    next(loader.plain(np.arange(8), 8))
    before = mapped_kilobytes()
    for batch, _ in loader.plain(np.arange(600), 8):
        assert torch.allclose(batch, torch.tensor(7 / 255))
    assert mapped_kilobytes() < before - 20_000


def test_divergence_is_an_error_not_a_score():
    loader = BatchLoader(load(find(colour_arrays())), CPU)
    network = SPACE.stack_cells(SPACE.parse(DARTS_V2), Stack(3, 4, 3), Parts())
    with pytest.raises(FloatingPointError, match="diverged"):
        train(network, loader, Recipe(learning_rate=1e30, batch_size=4), Effort(5), 0)


def test_batches_are_full_and_an_epoch_shows_each_image_once():
    loader = BatchLoader(load(find(colour_arrays(11))), CPU)
    assert len(loader.data.train) == 22
    batches = loader.training(Recipe(batch_size=10, shift=0), 0)
    images = torch.cat([next(batches)[0] for _ in range(3)])
    assert len(images) == 30
    assert len(images[:22].unique(dim=0)) == len(images.unique(dim=0)) == 22


def test_batches_can_start_from_any_step():
    loader, recipe = (
        BatchLoader(load(find(colour_arrays(11))), CPU),
        Recipe(batch_size=8, cutout=0.3),
    )
    unbroken = list(itertools.islice(loader.training(recipe, 5), 9))
    for start in (1, 3, 7):
        torch.testing.assert_close(next(loader.training(recipe, 5, start)), unbroken[start])


def test_always_naming_the_large_class_scores_as_chance():
    class Constant(Network):
        def forward(self, images):
            return torch.tensor([1.0, 0.0]).expand(len(images), 2)

    loader = BatchLoader(load(find((colour_arrays(34)[0][:100], [0] * 95 + [1] * 5))), CPU)
    assert loader.data.metric == "balanced accuracy"
    assert evaluate(Constant(), loader, loader.data.validation).score == pytest.approx(0.5)
    _, labels = next(loader.training(Recipe(batch_size=1000), 0))
    assert labels.float().mean().item() == pytest.approx(0.5, abs=0.06)


@given(st.integers(1, 9), st.integers(1, 9), st.booleans(), st.integers(0, 99))
def test_augmentation_gives_each_image_a_window_of_itself(height, width, flip, seed):
    images = torch.arange(4 * height * width * 3).view(4, height, width, 3)
    mirrored = torch.tensor([True, False, False, True])
    moved = shift_and_flip(images, Recipe(shift=0.25, flip=flip), CPU.generator(seed), mirrored)
    down, across = int(height / 4 + 0.5), int(width / 4 + 0.5)
    for original, result, is_mirrored in zip(images.numpy(), moved.numpy(), mirrored, strict=True):
        padded = np.pad(original, ((down, down), (across, across), (0, 0)), "edge")
        view = padded[:, ::-1] if flip and is_mirrored else padded
        assert any(
            np.array_equal(view[y : y + height, x : x + width], result)
            for y in range(2 * down + 1)
            for x in range(2 * across + 1)
        )


@given(st.integers(4, 12), st.integers(4, 12), st.integers(0, 99))
def test_a_crop_is_a_window_of_its_own_image_turned_by_quarters(height, width, seed):
    images, recipe = (
        torch.arange(3 * height * width).view(3, height, width, 1),
        Recipe(crop=0.5, quarter_turns=True),
    )
    crops = crop_and_turn(images, recipe, np.random.default_rng(seed))
    for original, crop in zip(images[..., 0].numpy(), crops[..., 0].numpy(), strict=True):
        y, x = np.argwhere(original == crop.min())[0]
        views = [np.rot90(crop, turns) for turns in range(4)]
        (view,) = (
            v for v in views if np.array_equal(v, original[y : y + len(v), x : x + v.shape[1]])
        )
        assert view.shape[0] >= height // 2 and view.shape[1] >= width // 2


def test_a_rare_image_is_seen_from_both_sides_within_one_epoch():
    pixels, _ = colour_arrays(100)
    data = load(find((pixels, np.arange(300) < 5)))
    batches = BatchLoader(data, CPU).training(Recipe(batch_size=150, shift=0, flip=True), 0)
    images, labels = next(batches)
    assert len(images[labels == 1].unique(dim=0)) == 2 * data.labels[data.train].sum()


def test_vertical_flips_turn_some_images_upside_down():
    images = torch.arange(3).view(1, 3, 1, 1).repeat(40, 1, 1, 1)
    flipped = shift_and_flip(images, Recipe(shift=0, flip_vertically=True), CPU.generator(0), None)
    assert set(map(tuple, flipped.flatten(1).tolist())) == {(0, 1, 2), (2, 1, 0)}


@pytest.mark.parametrize("device", DEVICES)
def test_two_epochs_show_each_image_from_both_sides(device):
    data = load(find(colour_arrays(20)))
    loader, count = BatchLoader(data, Device.choose(device)), len(data.train)
    batches = itertools.islice(loader.training(Recipe(batch_size=5, shift=0, flip=True), 0), count)
    seen = torch.cat([images for images, _ in batches])[: 2 * count]
    plain, _ = next(loader.plain(data.train, count))
    assert torch.equal(seen.unique(dim=0), torch.cat([plain, plain.flip(3)]).unique(dim=0))
    assert count < len(torch.cat([seen[:count], plain]).unique(dim=0)) < 2 * count


@pytest.mark.parametrize("colours", [1, 3])
@pytest.mark.parametrize("size", [(9, 14), (48, 32)])
def test_batches_are_resized_as_pillow_resizes(size, colours):
    image = np.random.default_rng(0).integers(256, size=(20, 30, colours), dtype=np.uint8)
    shape = Shape(*size, colours)
    expected = fit(Image.fromarray(image.squeeze()), shape).astype(int)
    assert np.abs(resize(torch.tensor(image)[None], shape)[0].numpy() - expected).max() <= 2


def test_exact_scores_are_those_of_fp32_even_where_16_bits_would_differ():
    data = load(find("digits"))
    rounded, plain = (BatchLoader(data, Device.choose("cpu", each)) for each in ("bf16", "fp32"))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(64, 10))
    network[1].bias.data += 8  # which leaves bf16 few digits for the differences
    expected = evaluate(network, plain, data.train).guesses
    assert evaluate(network, rounded, data.train).guesses != expected
    assert evaluate(network, rounded, data.train, exact=True).guesses == expected


def test_cutout_blanks_at_most_its_square():
    blanked = (cut_out(torch.ones(200, 32, 32, 1), Recipe(cutout=0.5), CPU.generator(0)) == 0).sum(
        dim=(1, 2, 3)
    )
    assert blanked.max() == 16 * 16
    assert 8 * 8 <= blanked.min() < 16 * 16


def test_drop_path_keeps_the_mean():
    torch.manual_seed(0)
    dropped = drop_paths(torch.ones(10_000, 1, 1, 1), 0.2)
    assert dropped.unique().tolist() == [0, 1.25]
    assert dropped.mean().item() == pytest.approx(1, abs=0.02)


def stepped(step, shape):
    generator = torch.Generator().manual_seed(0)
    weight = torch.randn(shape, generator=generator)
    advance = step(weight)
    for _ in range(3):
        weight.grad = torch.randn(shape, generator=generator) / 10
        advance()
    return weight


def test_the_update_rules_agree_with_torchs():
    def ours(rule):
        return lambda weight: lambda: rule.step([weight], torch.tensor(0.1))

    recipe = Recipe(weight_decay=0.01)
    theirs = stepped(lambda w: torch.optim.SGD([w], 0.1, 0.9, weight_decay=0.01).step, (5,))
    torch.testing.assert_close(stepped(ours(SGD(recipe)), (5,)), theirs)
    theirs = stepped(lambda w: torch.optim.AdamW([w], 0.1, (0.9, 0.98), 1e-8, 0.01).step, (5,))
    torch.testing.assert_close(stepped(ours(Muon(recipe)), (5,)), theirs)
    for shape in ((6, 24), (24, 6)):
        theirs = stepped(lambda w: torch.optim.Muon([w], 0.2, 0.005, 0.9, ns_steps=4).step, shape)
        mine = stepped(ours(Muon(recipe)), (*shape, 1, 1))
        torch.testing.assert_close(mine.view(shape), theirs, atol=0.02, rtol=0)  # theirs is bf16
