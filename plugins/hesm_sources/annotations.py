"""What belongs to other tasks than classification: masks, and boxes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from statistics import median

import numpy as np

from hesm.data import RULES
from hesm_sources.contents import Contents, stem

MASK_WORDS = (
    r"masks?|gt|ground[-_ ]?truths?|segs?|segmentations?(?:class|object)?|labels?|annotations?"
    r"|trimaps?"
)
IN_NAME = re.compile(rf"[-_. ](?:{MASK_WORDS})(?:[-_. ].*)?$|^(?:{MASK_WORDS})[-_. ]", re.I)
IN_FOLDER = re.compile(rf"(?<![a-z])(?:{MASK_WORDS})(?![a-z])", re.I)
HINTS = ("mask", "gt", "ground", "seg", "label", "annotation", "trimap")
SAMPLE, SAMPLED_SIDE = 12, 128
COMMONEST, MIN_FLATNESS, MIN_LEAD = 4, 0.85, 0.05

# The marks of YOLO, VOC, CVAT, COCO, LabelMe, Label Studio, VIA and Create ML, and CSV's headings.
BOXES = re.compile(
    rb"\A\d+(?: +\d*\.\d+(?:e-?\d+)?){4,}(?:\s|\Z)|<bndbox>|<box |<polygon |\"bbox\": ?\[\s*\d"
    rb"|\"shape_type\"|\"(?:rectangle|polygon|brush)labels\"|shape_attributes|\"coordinates\""
    rb"|\A[^\n{]*\b(?:x_?min|x1|bbox\w*|EncodedPixels)\b",
    re.I,
)
ANNOTATION_SUFFIXES, READ_BYTES = (".txt", ".xml", ".json", ".csv"), 20_000_000


def find_masks(contents: Contents, names: Sequence[str]) -> list[str]:
    """Files that pair up with others by name and, unlike those, have only a few flat colours."""
    masks = []
    for suspects in _pairs_by_kind(names).values():
        pairs = [(name, partner) for name, partner in suspects.items() if partner]
        sample = pairs[:: len(pairs) // SAMPLE + 1]
        if 2 * len(pairs) >= len(suspects):
            own, theirs = (
                median(_flatness(contents, x) for x in each) for each in zip(*sample, strict=True)
            )
            if own >= max(MIN_FLATNESS, theirs + MIN_LEAD):
                masks += suspects
    return masks


def _pairs_by_kind(names: Sequence[str]) -> dict[str, dict[str, str | None]]:
    """For each mark that a mask may have, the files with it, and the image that each belongs to."""
    kinds: dict[str, dict[str, str | None]] = defaultdict(dict)
    everything = "/".join(names).lower()
    if any(each in everything for each in HINTS):
        marks = {name: _mark(name) for name in names}
        plain = {stem(name): name for name in names if not marks[name]}
        for name, mark in marks.items():
            if mark:
                kinds[mark][name] = plain.get(stem(name)) or plain.get(IN_NAME.sub("", stem(name)))
    if len({name[-4:] for name in names}) > 1:  # twins differ only in their suffixes
        twins = defaultdict(list)
        for name in names:
            twins[name.rpartition(".")[0]].append(name)
        for group in (each for each in twins.values() if len(each) > 1):
            for name, partner in zip(group, group[1:] + group[:1], strict=True):
                kinds[f".{name.rpartition('.')[2]}"][name] = partner
    return kinds


def _mark(name: str) -> str:
    folder = name.rpartition("/")[0]
    if match := IN_NAME.search(stem(name)):
        return re.sub(r"\d", "", match[0].lower())
    return next((part.lower() for part in folder.split("/")[::-1] if IN_FOLDER.search(part)), "")


def _flatness(contents: Contents, name: str) -> float:
    """The share of the values that are near one of the few commonest."""
    with suppress(Exception):  # decoding reports it
        picture = contents.store([name]).read(0, RULES, SAMPLED_SIDE)
        step = max(max(picture.size) // SAMPLED_SIDE, 1)
        values = np.asarray(picture.values)[::step, ::step].astype(np.float32)
        counts, _ = np.histogram(values, bins=64)
        return float(np.sort(counts)[-COMMONEST:].sum() / values.size)
    return 0.0


def has_boxes(contents: Contents, name: str) -> bool:
    return bool(BOXES.search(contents.start(name, READ_BYTES)))


def find_boxes(contents: Contents, others: Sequence[str]) -> str | None:
    """A file that marks where things are in the images."""
    names = [each for each in others if each.lower().endswith(ANNOTATION_SUFFIXES)]
    sample = names[:: len(names) // (2 * SAMPLE) + 1]
    return next((each for each in sample if has_boxes(contents, each)), None)
