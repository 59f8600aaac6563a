"""Well-known data sets: the embedded digits, and those that torchvision downloads."""

import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from hesm.core import InputError
from hesm.data import Catalogue, Source, Split, cache_folder, from_arrays
from hesm_sources import idx

TORCHVISION = {
    "cifar10": "CIFAR10",
    "cifar100": "CIFAR100",
    "mnist": "MNIST",
    "fashion-mnist": "FashionMNIST",
}
NAMES = ("digits", *TORCHVISION)
CIFAR_FOLDERS = {"cifar-10-batches-py": "cifar10", "cifar-100-python": "cifar100"}


class Named(Source):
    """digits, cifar10, cifar100, mnist and fashion-mnist by name, and CIFAR's own folders."""

    names = NAMES

    def read_name(self, text: str) -> Catalogue | None:
        plain = re.sub("[-_ ]", "", text.lower())
        return next((from_name(x) for x in NAMES if x.replace("-", "") == plain), None)

    def read_path(self, path: Path) -> Catalogue | None:
        return from_cifar_folder(path)


def from_name(name: str) -> Catalogue:
    if name == "digits":
        return _digits()
    root = cache_folder("downloads")
    try:
        if name in CIFAR_FOLDERS.values():
            return _cifar(name, root, download=True)
        dataset = _torchvision(name, root, train=True, download=True)
    except (OSError, RuntimeError) as error:
        reason = " ".join(str(error).split())
        raise InputError(
            f"Could not download {name} ({reason}). Check the network, or download and unpack it "
            "elsewhere and give its folder as the data."
        ) from None
    catalogue = idx.from_folder(
        Path(dataset.raw_folder), None if name == "mnist" else dataset.classes
    )
    assert catalogue is not None
    return catalogue


def from_cifar_folder(path: Path) -> Catalogue | None:
    """CIFAR's own Python version, if `path` is its folder or the one above."""
    for folder, name in CIFAR_FOLDERS.items():
        if path.name == folder or (path / folder).is_dir():
            try:
                return _cifar(name, path.parent if path.name == folder else path, download=False)
            except RuntimeError:
                raise InputError(
                    f"The files in {path} are incomplete or fail the checksums of {name}. They "
                    "are pickles, so only the originals are opened. Download them again."
                ) from None
    return None


def _cifar(name: str, root: Path, download: bool) -> Catalogue:
    train = _torchvision(name, root, train=True, download=download)
    test = _torchvision(name, root, train=False, download=False)
    parts = {Split.TRAIN: (train.data, train.targets), Split.TEST: (test.data, test.targets)}
    catalogue = from_arrays(name, parts, train.classes, version=train.tgz_md5)
    catalogue.mirrorable = True
    return catalogue


def _torchvision(name: str, root: Path, train: bool, download: bool) -> Any:
    from torchvision import datasets

    with redirect_stdout(sys.stderr):
        return getattr(datasets, TORCHVISION[name])(root, train=train, download=download)


def _digits() -> Catalogue:
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = (digits.images * (255 / 16)).round().astype(np.uint8)
    return from_arrays("digits", {Split.TRAIN: (images, digits.target)})
