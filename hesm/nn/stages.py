"""The stages of a search on images. Each trains fewer networks than the last, for longer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hesm.core import Outcome


@dataclass(frozen=True)
class Stage:
    """One stage. The first that does not `pretrain` measures every candidate.

    Attributes:
        name: It is shown in `trials.csv`, and `plan.NAME_epochs` sets the stage's length.
        share: The stage's part of the run's time.
        entrants: How many of the best architectures enter, once the search is over. Without it,
            the stage is part of the search, and the evaluator decides who enters.
        epochs: The length of one training. Without it, the length follows from the share.
        proxy: Whether to train the space's smaller `proxy` network in place of the full one.
        pretrain: Whether this stage trains the supernet, not single architectures.
        measure: Replaces the usual training and scoring. It gets a `Task` and an `Assignment` of
            `hesm.training`, and returns an `Outcome`. If one stage has it, all must.
        min_seconds: With `measure`, the least that is of use to an entrant. With less time there
            are fewer of them, and a final that would have only one is left out.
    """

    name: str
    share: float
    entrants: int | None = None
    epochs: float | None = None
    proxy: bool = False
    pretrain: bool = False
    measure: Callable[[Any, Any], Outcome] | None = None
    min_seconds: float = 0.0


DEFAULT_STAGES = (
    Stage("candidate", 0.22, proxy=True),
    Stage("semifinalist", 0.16, proxy=True),
    Stage("finalist", 0.2, entrants=3),
    Stage("winner", 0.42, entrants=1),
)
