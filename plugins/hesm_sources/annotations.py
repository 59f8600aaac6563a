"""What belongs to other tasks than classification: masks, and boxes."""

import math
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from hesm.data import RULES
from hesm_sources.contents import Contents, stem

MASK_WORDS = (
    r"masks?|gt|ground[-_ ]?truths?|segs?|segmentations?(?:class|object)?|labels?|annotations?"
    r"|trimaps?"
)
IN_FOLDER = re.compile(rf"(?<![a-z])(?:{MASK_WORDS})(?![a-z])", re.I)
IN_NAME = re.compile(rf"[-_. ]*{IN_FOLDER.pattern}(?:[-_. ]\d$|[-_. ]*)", re.I)
HINTS = ("mask", "gt", "ground", "seg", "label", "annotation", "trimap")
SAMPLE, SAMPLED_SIDE = 12, 128
MAX_KINDS = 8  # of marks that are tried
COMMONEST, MIN_FLATNESS, MIN_LEAD = 4, 0.85, 0.05

# The marks of YOLO, VOC, CVAT, COCO, LabelMe, Label Studio, VIA and Create ML, and CSV's headings.
BOXES = re.compile(
    rb"\A\d+(?: +\d*\.\d+(?:e-?\d+)?){4,}(?:\s|\Z)|<bndbox>|<box |<polygon |\"bbox\": ?\[\s*\d"
    rb"|\"shape_type\"|\"(?:rectangle|polygon|brush)labels\"|shape_attributes|\"coordinates\""
    rb"|\A[^\n{]*\b(?:x_?min|x1|bbox\w*|EncodedPixels)\b",
    re.I,
)
ANNOTATION_SUFFIXES, READ_BYTES = (".txt", ".xml", ".json", ".csv"), 20_000_000

type Suspects = dict[str, str | None]  # files that may be masks, each with its image


def find_masks(contents: Contents, names: Sequence[str]) -> list[str]:
    """Files that pair up with others by name and, unlike those, have only a few flat colours."""
    masks: dict[str, None] = {}
    for suspects in (*_by_word(names), *_by_ending(names), *_by_suffix(names)):
        pairs = [(name, partner) for name, partner in suspects.items() if partner]
        if 2 * len(pairs) >= len(suspects):
            sample = pairs[:: len(pairs) // SAMPLE + 1]
            own, theirs = np.median([[_flatness(contents, x) for x in each] for each in sample], 0)
            if own >= MIN_FLATNESS and own >= theirs + MIN_LEAD:
                masks |= dict.fromkeys(suspects)
    return list(masks)


def _by_word(names: Sequence[str]) -> Iterator[Suspects]:
    """As `7_mask.png` for `7.jpg`, and `masks/mask_7.png` for `images/img_7.jpg`."""
    everything = "/".join(names).lower()
    if not any(each in everything for each in HINTS):
        return
    marked = defaultdict(set)
    for name in names:
        *folders, file = name.lower().split("/")
        for mark in (*filter(IN_FOLDER.search, folders), *IN_FOLDER.findall(file)):
            marked[re.sub(r"\d", "", mark)].add(name)
    for own in sorted(marked.values(), key=len, reverse=True)[:MAX_KINDS]:
        others = {key: name for name in names if name not in own for key in _keys(name)}
        yield {x: next(filter(None, map(others.get, _keys(x))), None) for x in sorted(own)}


def _keys(name: str) -> list[str]:
    """What a mask's name may share with its image's."""
    bare = IN_NAME.sub("", stem(name))
    return list(filter(None, (stem(name), bare, " ".join(re.findall(r"\d+", bare)))))


def _by_ending(names: Sequence[str]) -> Iterator[Suspects]:
    """As `7_lesion.png` for `7.jpg`, whatever the word."""
    ordered, endings = sorted(names), set()
    for name in ordered[:: len(ordered) // (4 * SAMPLE) + 1]:
        start = f"{name.rpartition('.')[0]}_"
        after = ordered[min(bisect(ordered, start), len(ordered) - 1)]
        if after.startswith(start) and not (ending := stem(after[len(start) - 1 :]))[1:].isdigit():
            endings.add(ending)
    for ending in sorted(endings)[:MAX_KINDS]:
        paths = {name.rpartition(".")[0]: name for name in names}
        yield {
            x: paths.get(path.removesuffix(ending))
            for path, x in paths.items()
            if path.endswith(ending)
        }


def _by_suffix(names: Sequence[str]) -> Iterable[Suspects]:
    """As `7.png` for `7.jpg`."""
    twins, kinds = defaultdict(list), defaultdict[str, Suspects](dict)
    for name in names if len({name[-4:] for name in names}) > 1 else ():
        twins[name.rpartition(".")[0]].append(name)
    for group in (each for each in twins.values() if len(each) > 1):
        for name, partner in zip(group, group[1:] + group[:1], strict=True):
            kinds[name.rpartition(".")[2]][name] = partner
    return kinds.values()


def _flatness(contents: Contents, name: str) -> float:
    """The share of the values that are near one of the few commonest."""
    with suppress(Exception):  # decoding reports it
        picture = contents.store([name]).read(0, RULES, SAMPLED_SIDE)
        step = max(max(picture.size) // SAMPLED_SIDE, 1)
        values = np.asarray(picture.values)[::step, ::step].astype(np.float32)
        counts, _ = np.histogram(values, bins=64)
        return float(np.sort(counts)[-COMMONEST:].sum() / values.size)
    return math.nan


def has_boxes(contents: Contents, name: str) -> bool:
    return bool(BOXES.search(contents.start(name, READ_BYTES)))


def find_boxes(contents: Contents, others: Sequence[str]) -> str | None:
    """A file that marks where things are in the images."""
    names = [each for each in others if each.lower().endswith(ANNOTATION_SUFFIXES)]
    sample = names[:: len(names) // (2 * SAMPLE) + 1]
    return next((each for each in sample if has_boxes(contents, each)), None)
