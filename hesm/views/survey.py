"""A set of images, in words."""

from collections.abc import Mapping
from typing import Any


def survey_facts(survey: Mapping[str, Any]) -> dict[str, str]:
    """From `hesm.data.survey.survey`."""
    smallest, median, largest = (f"{height}×{width}" for height, width in survey["sizes"].values())
    copies, near = survey["copies"], survey["near_duplicates"]
    return {
        "Read as": survey["layout"],
        "Sizes": median if smallest == largest else f"{smallest} to {largest}, median {median}",
        "Duplicates": f"{copies:,} exact and {near:,} near" if copies or near else "none",
    } | ({"Groups": f"{survey['groups']:,}"} if survey["groups"] else {})


def count_rows(survey: Mapping[str, Any]) -> list[list[str]]:
    """A table of the images in each class and split."""
    counts = survey["counts"]
    rows = [*counts.items(), ("all", [*map(sum, zip(*counts.values(), strict=True))])]
    body = ([name, *(f"{each:,}" for each in values)] for name, values in rows)
    return [["", "train", "validation", "test"], *body]
