"""One way to give a source's images their labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from hesm.core import InputError
from hesm.data import Split, listing, number_classes


class Reading(NamedTuple):
    labels: dict[str, str]  # by each image's name
    how: str  # in words
    choice: str  # the value of --labels that asks for it
    splits: Mapping[str, Split] = {}  # where the labels come with them

    @property
    def classes(self) -> set[str]:
        return set(self.labels.values())

    def __str__(self) -> str:
        classes = listing(list(number_classes(self.classes)))
        return f"--labels {quote(self.choice)}: {self.how}, which gives {classes}"


def sort_alike(first: Mapping[str, str], second: Mapping[str, str]) -> bool:
    """Whether both put the images that they share into the same classes, by whatever names."""
    pairs = {(label, second[name]) for name, label in first.items() if name in second}
    return len(pairs) == len(dict(pairs)) == len({label for _, label in pairs})


def ambiguous(source: Path, readings: Sequence[Reading]) -> InputError:
    choices = "".join(f"\n  {each}" for each in readings)
    return InputError(f"{source} can be read in more than one way. Say which:{choices}")
