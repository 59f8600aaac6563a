"""A search space's contract."""

import json
from itertools import pairwise

import numpy as np

from hesm.core import Architecture, InputError, derive_rng
from hesm.testing.common import replays_from_a_journal
from hesm.testing.subject import Breach, Subject, require

SAMPLES = 30


def samples_plain_values(subject: Subject) -> None:
    """An architecture is immutable, hashable and JSON-serialisable, such as a tuple of ints. Turn
    NumPy's numbers into Python's with `.tolist()`."""
    for each in _population(subject):
        hash((each, subject.space().canonical(each)))
        json.dumps(each)


def repeats_with_the_same_generator(subject: Subject) -> None:
    """Take every random draw from the generator that you are given."""
    require(_population(subject) == _population(subject), "One generator gave different results")


def parses_what_it_prints(subject: Subject) -> None:
    """The journal keeps architectures as text, so `parse` must be the inverse of `format`."""
    space = subject.space()
    for each in _population(subject):
        text = space.format(each)
        require(isinstance(text, str), f"`format` returned {text!r}")
        require(space.parse(text) == each, f"{each!r} came back as {space.parse(text)!r}")


def refuses_other_text(subject: Subject) -> None:
    """Have `parse` raise `hesm.InputError`, with an example of the right form."""
    for text in ("", "not an architecture"):
        try:
            subject.space().parse(text)
        except InputError:
            continue
        raise Breach(f"It parsed {text!r}")


def encodes_at_one_length(subject: Subject) -> None:
    """Have `encode` and `features` return flat arrays of finite numbers, each of one length for the
    whole space. `features` is at least as long as `encode`."""
    space, lengths = subject.space(), []
    for encode in (space.encode, space.features):
        codes = list(map(encode, _population(subject)))
        shapes = {each.shape for each in codes}
        is_even = len(shapes) == 1 and codes[0].ndim == 1
        require(is_even, f"`{encode.__name__}` gave the shapes {sorted(shapes)}")
        require(np.isfinite(codes).all(), f"`{encode.__name__}` gave NaN or infinity")
        lengths.append(len(codes[0]))
    require(lengths[0] <= lengths[1], "`features` is shorter than `encode`")


def mutates_and_crosses(subject: Subject) -> None:
    """Have `mutate` change one choice, and `cross` take each choice from a parent."""
    space, rng, parents = subject.space(), derive_rng(0, "variation"), subject.samples(SAMPLES)
    for each in parents:
        is_changed = space.mutate(each, rng) != each or len(set(parents)) == 1
        require(is_changed, f"A mutation left {space.format(each)} as it was")
        require(space.cross(each, each, rng) == each, "Equal parents had a different child")


def describes_itself_for_the_report(subject: Subject) -> None:
    """Have `choices` give the same names for every architecture, and each edge of `graphs` lead
    from an input or an earlier node to a later one."""
    space, population = subject.space(), _population(subject)
    names = {tuple(space.choices(each)) for each in population}
    require(len(names) == 1, "`choices` gave different names for different architectures")
    for each in population:
        for graph in space.graphs(each).values():
            for edge in graph.edges:
                require(0 <= edge.input < edge.node, f"It has the edge {edge}")


def _population(subject: Subject) -> list[Architecture]:
    """Samples, mutants and children."""
    space, rng, parents = subject.space(), derive_rng(0, "variation"), subject.samples(SAMPLES)
    mutants = [space.mutate(each, rng) for each in parents]
    return parents + mutants + [space.cross(*pair, rng) for pair in pairwise(parents)]


RULES = [
    samples_plain_values,
    repeats_with_the_same_generator,
    parses_what_it_prints,
    refuses_other_text,
    encodes_at_one_length,
    mutates_and_crosses,
    describes_itself_for_the_report,
    replays_from_a_journal,
]
