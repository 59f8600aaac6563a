"""`hesm.inspect_data`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hesm.core.files import PathLike, replace_file
from hesm.data import Files, Split, cache_folder, find, load
from hesm.data.cache import digest
from hesm.data.survey import SHEET_SIDE, contact_sheet
from hesm.runs.config import combine, file_layer
from hesm.views.terminal import Terminal


@dataclass(frozen=True)
class DataSummary:
    """What a run would see of a source of images."""

    name: str
    layout: str  # how it was read
    classes: list[str]
    counts: dict[str, list[int]]  # of each class: train, validation and test
    sizes: dict[str, list[int]]  # the height and width of the smallest, median and largest image
    colours: int
    groups: int
    copies: int  # images that equal an earlier one
    near_duplicates: int
    notes: list[str]
    sheet: str  # the path of the contact sheet
    images: list[dict[str, str]]  # each with its path, label and split
    left_out: list[dict[str, str]]  # each with its path, and why


def inspect_data(
    data: Any,
    *,
    include: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    labels: str | None = None,
    group: str | None = None,
    split_seed: int | None = None,
    config: PathLike | None = None,
    sheet: PathLike | None = None,
    progress: bool = True,
) -> DataSummary:
    """Show how a source of images is read and split, without training.

    Args:
        data: The images, in any form that `search` takes.
        include: Globs of the only files or folders to use.
        exclude: Globs of files or folders to leave out.
        labels: Where the labels are: "folders", "inner-folders", "names", a column, or a regex.
        group: A column, or a regex on file names, whose images stay in one split; or "none".
        split_seed: The seed that draws the validation and test images.
        config: A TOML file of settings, such as a run's `config.toml`.
        sheet: The PNG file for a few images of each class. By default, one in the cache.
        progress: Whether to show progress on standard error.

    Returns:
        The `layout`, `classes` and `counts`; `images`, each with its path, label and split;
        `left_out`, each with its path and why; and the path of the `sheet`.
    """
    settings = combine(
        file_layer(Path(config)) if config else {},
        {"include": include or None, "exclude": exclude or None, "labels": labels, "group": group},
        {"split_seed": split_seed},
    ).settings
    catalogue = find(data, settings.selection)
    native = catalogue.native_shape[:2]
    height, width = (max(round(x * min(SHEET_SIDE / max(native), 1)), 1) for x in native)
    with Terminal(progress) as terminal:
        loaded = load(catalogue, (height, width), settings.split_seed, terminal.count_images)

    from hesm.views.sheet import sheet_file  # bad input need not wait for matplotlib

    target = Path(sheet or cache_folder("sheets") / f"{digest(catalogue.name)}.png").expanduser()
    mosaic = contact_sheet(loaded.images, loaded.labels, loaded.train)
    replace_file(target, sheet_file(mosaic, loaded.classes))
    store, parts = catalogue.store, (loaded.train, loaded.validation, loaded.test)
    root = Path(store.root if isinstance(store, Files) and store.spans is None else "")
    splits = {x: split.name.lower() for split in Split for x in parts[split].tolist()}
    names = np.array(loaded.classes, object)[loaded.labels]
    return DataSummary(
        name=loaded.name,
        classes=list(loaded.classes),
        colours=loaded.shape.colours,
        notes=loaded.notes,
        sheet=str(target),
        images=[
            {"path": str(root / store.name(x)), "label": names[x], "split": splits[x]}
            for x in sorted(splits)
        ],
        left_out=[{"path": str(root / x), "why": why} for x, why in loaded.left_out.items()],
        **loaded.survey,
    )
