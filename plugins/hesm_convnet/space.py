"""The space of plain networks: how they are drawn, varied, encoded and built."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from hesm.core import Array, Measurement, Outcome
from hesm.data import Shape
from hesm.nn import Brief, Context, NetworkSpec, Recipe, Stage, TrainableSpace
from hesm_convnet.architecture import (
    DEPTHS,
    DOWNSAMPLINGS,
    KERNELS,
    MAX_STAGES,
    MIN_STAGES,
    PLAIN,
    POOLINGS,
    STEMS,
    WIDTHS,
    Convnet,
    ConvStage,
    parse_convnet,
)
from hesm_convnet.geometry import count_cost, workload
from hesm_convnet.options import ConvnetOptions
from hesm_convnet.recipe import batch_size_for, complete_recipe

RANDOM_CHANGES = 3  # a random network differs from the first candidate in so many choices
CLEAR_LEAD = 0.9  # times the first candidate's forecast loss
USUAL_EPOCHS = 10.0  # until a run has planned


def _measure_candidate(task: Any, assignment: Any) -> Outcome:
    from hesm_convnet.measuring import measure_candidate  # not for listing the options

    return measure_candidate(task, assignment)


def _measure_leader(task: Any, assignment: Any) -> Outcome:
    from hesm_convnet.measuring import measure_leader

    return measure_leader(task, assignment)


class ConvnetSpace(TrainableSpace[Convnet]):
    """Plain convolutional networks: the input size, stem, stages, shortcuts and pooling."""

    Options = ConvnetOptions
    options: ConvnetOptions
    stages = (
        Stage("candidate", 0.07, measure=_measure_candidate),
        Stage("finalist", 0.08, entrants=2, min_seconds=8.0, measure=_measure_leader),
        Stage("winner", 0.85, entrants=1, measure=_measure_leader),
    )
    description = "plain convolutional networks"
    default_trials = 10

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.start = parse_convnet(self.options.start) if self.options.start else PLAIN
        self.sizes = sorted({self.start.size, *(self.options.sizes or ())})
        self.epochs = self.options.epochs or USUAL_EPOCHS

    def adapt(self, brief: Brief) -> Self:
        from hesm_convnet.planning import plan_options

        return type(self)(**plan_options(self, brief))

    def choose_recipe(self, loader_at: Callable[[NetworkSpec], Any], context: Context) -> Recipe:
        from hesm.probes import choose_augmentation
        from hesm_convnet.untrained import make_judge

        images = len(loader_at(self.network(self.start, context)).data.train)
        recipe = context.recipe.with_defaults(
            batch_size=batch_size_for(self.epochs * images, images), crop=1.0
        )
        return choose_augmentation(recipe, partial(make_judge, self, loader_at, context))

    def forecasts(self, loader_at: Callable[[NetworkSpec], Any], brief: Brief) -> Iterator[float]:
        from hesm_convnet.untrained import forecast_error

        yield forecast_error(self.adapt(replace(brief, by_clock=False)), loader_at, brief)

    def size_ladder(self, context: Context) -> list[Context]:
        """Images are decoded once, at the largest size, and shrunk from that for each network."""
        return [context.with_size(self.sizes[-1])]

    def network(self, architecture: Convnet, context: Context) -> NetworkSpec:
        recipe, facts = context.recipe, (architecture, context.image, context.classes)
        shape = architecture.input(context.image)

        def build() -> Any:
            from hesm_convnet.network import build_convnet

            return build_convnet(*facts, recipe.near_identity)

        return NetworkSpec(
            build,
            input=shape,
            recipe=complete_recipe(recipe, self.epochs, shape),
            description=f"a plain network of {sum(x.depth for x in architecture.stages)} layers",
            cost=partial(count_cost, *facts),
        )

    def first_candidates(self) -> list[Convnet]:
        return [self.start]

    def finalists(self, ranking: Sequence[Measurement], count: int) -> list[Convnet]:
        """Short trainings are noisy, so only a clear lead puts a network ahead of the first."""

        def handicapped(each: Measurement) -> tuple[int, float]:
            factor = CLEAR_LEAD if each.architecture == self.start else 1
            return -each.level, factor * each.metrics["ranking_loss"]

        return [each.architecture for each in sorted(ranking, key=handicapped)[:count]]

    def sample(self, rng: Generator) -> Convnet:
        """Near the first candidate, and about as quick to train."""
        drawn = self.start
        for _ in range(RANDOM_CHANGES):
            drawn = self.mutate(drawn, rng)
        return drawn.widened((_effort(self.start) / _effort(drawn)) ** rng.uniform(0.3, 0.8))

    def mutate(self, architecture: Convnet, rng: Generator) -> Convnet:
        kinds = [each for each in self._neighbours(architecture, rng) if each]
        mutants = kinds[rng.integers(len(kinds))]
        return mutants[rng.integers(len(mutants))]

    def _neighbours(self, convnet: Convnet, rng: Generator) -> Iterator[list[Convnet]]:
        """For each kind of change, the networks that it leads to. One stage may change."""
        stages, at = convnet.stages, int(rng.integers(len(convnet.stages)))
        choices: dict[str, Sequence[Any]] = {"size": self.sizes, "stem": STEMS}
        choices |= {"downsampling": DOWNSAMPLINGS, "pooling": POOLINGS, "shortcuts": (False, True)}
        for name, values in choices.items():
            yield _varied(convnet, name, values)
        choices = {"width": WIDTHS, "depth": DEPTHS, "kernel": KERNELS, "separable": (False, True)}
        for name, values in choices.items():
            varied = _varied(stages[at], name, values)
            yield [convnet._replace(stages=(*stages[:at], x, *stages[at + 1 :])) for x in varied]
        counts = (each for each in (stages[:-1], (*stages, stages[-1])))
        yield [convnet._replace(stages=x) for x in counts if MIN_STAGES <= len(x) <= MAX_STAGES]
        yield [x for x in (convnet.widened(0.75), convnet.widened(1.33)) if x != convnet]

    def cross(self, first: Convnet, second: Convnet, rng: Generator) -> Convnet:
        def mixed(own: Sequence[Any], other: Sequence[Any]) -> list[Any]:
            pairs = zip(own, other, strict=False)
            return [pair[rng.random() < 0.5] for pair in pairs] + list(own[len(other) :])

        child = Convnet(*mixed(first, second))
        return child._replace(stages=tuple(mixed(first.stages, second.stages)))

    def canonical(self, architecture: Convnet) -> Hashable:
        has_room = any(each.depth > 1 for each in architecture.stages)
        return architecture._replace(shortcuts=architecture.shortcuts and has_room)

    def encode(self, architecture: Convnet) -> Array:
        size, stem, stages, downsampling, shortcuts, pooling = architecture
        picks: list[tuple[Any, Sequence[Any]]] = [(size, self.sizes), (stem, STEMS)]
        picks += [(downsampling, DOWNSAMPLINGS), (pooling, POOLINGS), (shortcuts, [True])]
        for stage in (*stages, *[ConvStage(0, 0, 0)] * (MAX_STAGES - len(stages))):
            picks += zip(stage, (WIDTHS, DEPTHS, KERNELS, [True]), strict=True)
        return np.array([own == each for own, values in picks for each in values], np.float32)

    def features(self, architecture: Convnet) -> Array:
        size, stem, stages, *_ = architecture
        params = count_cost(architecture, Shape(size, size, 3), 0).params
        amounts = [_effort(architecture), params, size, size / stem, stages[0].width]
        amounts += [stages[-1].width, len(stages), sum(each.depth for each in stages)]
        return np.concatenate([self.encode(architecture), np.log2(amounts, dtype=np.float32)])

    def choices(self, architecture: Convnet) -> Mapping[str, Hashable]:
        stages = architecture.stages
        return architecture._asdict() | {
            "stages": len(stages),
            "first width": stages[0].width,
            "last width": stages[-1].width,
            "layers": sum(each.depth for each in stages),
            "largest kernel": max(each.kernel for each in stages),
            "separable stages": sum(each.separable for each in stages),
        }

    def parse(self, text: str) -> Convnet:
        return parse_convnet(text)

    def format(self, architecture: Convnet) -> str:
        return str(architecture)


def _varied(record: Any, name: str, values: Sequence[Any]) -> list[Any]:
    """Copies in which one field has moved to the next of the `values`, up or down."""
    own = getattr(record, name)
    ordered = sorted({own, *values})
    at = ordered.index(own)
    return [record._replace(**{name: x}) for x in ordered[max(at - 1, 0) : at + 2] if x != own]


def _effort(convnet: Convnet) -> float:
    """In proportion to the time of a training step on square colour images."""
    return workload(convnet, Shape(convnet.size, convnet.size, 3)).step_seconds(batch_size=64)
