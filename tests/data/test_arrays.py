"""Arrays and data sets in memory, .npz and IDX files, and data sets by name."""

import gzip
import hashlib
import json
import pickle
import shutil
import struct
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import QUICK, colour_arrays, write_classes
from torch.utils.data import IterableDataset, Subset, TensorDataset
from torchvision import datasets, transforms

import hesm
from hesm.core import InputError
from hesm.data import find, load

IMAGES, LABELS = colour_arrays(size=(6, 8))
TENSORS = torch.from_numpy(IMAGES).permute(0, 3, 1, 2)


@pytest.mark.parametrize(
    "source",
    [
        (IMAGES, LABELS),
        (IMAGES / 255, LABELS.astype(float)),
        (IMAGES.astype(np.uint16) * 257, LABELS[:, None]),
        (IMAGES.transpose(0, 3, 1, 2).astype(np.int64), np.eye(3)[LABELS]),
        (list(IMAGES), [f"class {label}" for label in LABELS]),
        (TENSORS, torch.tensor(LABELS)),
        TensorDataset(TENSORS / 255, torch.tensor(LABELS)),
        [{"image": image, "label": label} for image, label in zip(IMAGES, LABELS, strict=True)],
    ],
)
def test_every_form_in_memory_gives_the_same_pixels(source):
    data = load(find(source))
    assert np.array_equal(data.images, IMAGES)
    assert np.array_equal(data.labels, LABELS)


def test_normalised_images_that_spanned_black_to_white_come_back_exactly():
    images = IMAGES.copy()
    images[0, 0, :2] = [[0], [255]]
    data = load(find(((images / 255 - [0.5, 0.4, 0.3]) / [0.2, 0.3, 0.4], LABELS)))
    assert np.array_equal(data.images, images)
    assert (data.notes, data.source_range) == ([], None)


def test_a_model_of_other_values_records_their_range_and_labels_no_files(photos):
    result = hesm.search(((IMAGES / 255 - 0.45) / 0.22, LABELS), **QUICK)
    low, high = json.loads(Path(result.folder, "model.json").read_text())["source_range"]
    assert (low[0], high[0]) == pytest.approx(((5 / 255 - 0.45) / 0.22, (234 / 255 - 0.45) / 0.22))
    with pytest.raises(InputError, match="cannot label files"):
        hesm.predict(result.folder, photos)


def test_a_value_just_over_one_does_not_blacken_the_rest():
    images = IMAGES / 255
    images[0, 0, 0, 0] = 1.02
    assert np.array_equal(load(find((images, LABELS))).images[1:], IMAGES[1:])


def test_an_iterable_dataset():
    class Stream(IterableDataset):
        classes = 3

        def __iter__(self):
            return zip(TENSORS.bfloat16(), LABELS, strict=True)

        def __len__(self):
            return len(LABELS)

    assert np.array_equal(load(find(Stream())).images, IMAGES)


@pytest.mark.parametrize("transform", [None, transforms.ToTensor()])
def test_a_torchvision_dataset_keeps_its_class_names(transform):
    dataset = datasets.ImageFolder(write_classes("photos"), transform)
    data = load(find(Subset(dataset, range(len(dataset)))))
    assert (data.classes, data.digest) == (("blue", "green", "red"), load(find("photos")).digest)


def test_numbers_as_classes_are_in_counting_order():
    assert find((IMAGES, np.array([10, 2, 1])[LABELS])).classes == ("1", "2", "10")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ((IMAGES, LABELS[:-1]), "30 images.*shape \\(29,\\)"),
        ((IMAGES.reshape(30, -1), LABELS), "shape \\(144,\\)"),
        ((IMAGES, LABELS + 0.5), "whole numbers"),
        ((IMAGES, [None, *LABELS[1:]]), "labels .* are missing"),
        ((IMAGES, [[0, 1], *LABELS[1:, None]]), "several labels"),
        ((iter(IMAGES), LABELS), "must be an array or a list"),
        ({"train": (IMAGES / 255, LABELS), "test": (IMAGES * 1.0, LABELS)}, "Scale them alike"),
        ({"val": (IMAGES, LABELS), "dev": (IMAGES, LABELS)}, "name the same split"),
        (IMAGES, "Cannot use a ndarray"),
        ({"trian": (IMAGES, LABELS)}, "Did you mean 'train'"),
        ({"val": (IMAGES, LABELS)}, "no training images"),
    ],
)
def test_bad_arrays_name_the_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        find(source)


@pytest.mark.parametrize(
    "keys", [("X", "y"), ("images", "labels"), ("arr_0", "arr_1"), ("train_images", "train_labels")]
)
def test_npz(keys):
    np.savez_compressed("a.npz", **dict(zip(keys, (IMAGES, LABELS), strict=True)), classes=[*"bgr"])
    data = load(find("a.npz"))
    assert np.array_equal(data.images, IMAGES)
    assert data.classes == ("b", "g", "r")


def test_npz_with_a_test_split():
    np.savez(
        "a.npz", x_train=IMAGES, y_train=LABELS, test_set_x=IMAGES + 1, testY=LABELS, ids=LABELS
    )
    data = load(find("a.npz"))
    assert (data.test.tolist(), data.notes) == ([*range(30, 60)], ["Did not use the arrays 'ids'."])


def test_npz_with_pickles_or_other_names_is_refused():
    np.savez("a.npz", x=IMAGES, y=LABELS.astype(object))
    np.savez("b.npz", x=IMAGES, kinds=LABELS)
    with pytest.raises(InputError, match="Cannot read 'y'"):
        find("a.npz")
    with pytest.raises(InputError, match="holds x, kinds"):
        find("b.npz")


def write_idx(folder, pack=gzip.compress, suffix=".gz"):
    Path(folder).mkdir()
    for split, shift in (("train", 0), ("t10k", 1)):
        for role, array in (("images", IMAGES[..., 0] + shift), ("labels", LABELS)):
            header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
            name = f"{split}-{role}-idx{array.ndim}-ubyte{suffix}"
            Path(folder, name).write_bytes(pack(header + array.astype(np.uint8).tobytes()))


@pytest.mark.parametrize(("pack", "suffix"), [(gzip.compress, ".gz"), (bytes, "")])
def test_idx(pack, suffix):
    write_idx("idx", pack, suffix)
    data = load(find("idx"))
    assert np.array_equal(data.images[:30], IMAGES[..., :1])
    assert data.test.tolist() == list(range(30, 60))
    assert load(find(f"idx/train-images-idx3-ubyte{suffix}")).digest == data.digest


def test_a_cut_idx_file_is_refused():
    write_idx("idx", lambda content: content[:-1], "")
    with pytest.raises(InputError, match="not a whole IDX file"):
        find("idx")


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The address of a server on loopback for the files in `served`, and an empty cache."""
    monkeypatch.setenv("HESM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def md5(path):
    return hashlib.md5(Path(path).read_bytes()).hexdigest()


def test_fashion_mnist_by_name_is_downloaded(mirror, monkeypatch):
    write_idx("served")
    monkeypatch.setattr(datasets.FashionMNIST, "mirrors", [mirror])
    files = [(path.name, md5(path)) for path in Path("served").iterdir()]
    monkeypatch.setattr(datasets.FashionMNIST, "resources", files)
    assert find("Fashion_MNIST").classes == ("T-shirt/top", "Trouser", "Pullover")


@pytest.mark.parametrize("name", ["CIFAR10", "CIFAR100"])
def test_cifar_by_name_and_from_its_folder(name, mirror, monkeypatch):
    dataset = getattr(datasets, name)
    folder = Path(dataset.base_folder)
    folder.mkdir()
    for seed, split in enumerate(("train", "test")):
        images, labels = colour_arrays(size=(32, 32), seed=seed)
        batch = {"data": images.transpose(0, 3, 1, 2).reshape(30, -1), "labels": labels.tolist()}
        (folder / split).write_bytes(pickle.dumps(batch))
        monkeypatch.setattr(dataset, f"{split}_list", [[split, md5(folder / split)]])
    (folder / "meta").write_bytes(pickle.dumps({"names": [*"bgr"]}))
    meta = {"filename": "meta", "key": "names", "md5": md5(folder / "meta")}
    archive = shutil.make_archive("served/cifar", "gztar", ".", folder)
    for key, value in {
        "meta": meta,
        "url": f"{mirror}cifar.tar.gz",
        "tgz_md5": md5(archive),
    }.items():
        monkeypatch.setattr(dataset, key, value)

    catalogue = find(name)
    data = load(catalogue)
    assert (data.classes, catalogue.mirrorable) == (("b", "g", "r"), True)
    assert np.array_equal(data.images[data.test], images)
    assert load(find(folder)).digest == data.digest
    (folder / "train").write_bytes(b"something else")
    with pytest.raises(InputError, match="fail the checksums"):
        find(folder)


def test_a_failed_download_says_what_to_do(mirror, monkeypatch):
    monkeypatch.setattr(datasets.CIFAR10, "url", f"{mirror}missing.tar.gz")
    with pytest.raises(InputError, match=r"Could not download cifar10.*404.*give its folder"):
        find("cifar10")
