"""`hesm.predict`."""

import os
from collections.abc import Iterable
from pathlib import Path

from hesm.core.files import PathLike
from hesm.models.predict import Label, image_files, label_files
from hesm.runs.model import open_model


def predict(run: PathLike, images: PathLike | Iterable[PathLike]) -> list[Label]:
    """Label image files with a run's model.

    Args:
        run: The folder of a finished search or training on images.
        images: One or more files, or folders, under which all images are labelled.

    Returns:
        For each file its `path`, `label` and `probability`, or an `error` if it cannot be read.
    """
    paths = [images] if isinstance(images, str | os.PathLike) else images
    files = list(image_files(map(Path, paths)))
    return list(label_files(open_model(run), files))
