"""The space of subnetworks: how they are drawn, varied, encoded and built."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.random import Generator

from hesm.core import Array, Measurement, Outcome
from hesm.nn import Brief, Context, NetworkSpec, Recipe, Stage, TrainableSpace
from hesm_pretrained.architecture import INNER_PERCENTS, POOLINGS, Subnetwork, parse_subnetwork
from hesm_pretrained.memo import Memo
from hesm_pretrained.options import SIZES, PretrainedOptions, name_of

if TYPE_CHECKING:
    from hesm_pretrained.backbone import Backbone


USUAL_SIZES = tuple(size for size in SIZES if 64 <= size <= 224)  # until a run has chosen
USUAL_DEPTH = 0.75  # the share of their blocks that the first candidates keep
PRUNED_SHARE = 0.2  # of random networks have fewer channels, and as many skip a block
# As multiples of the leader's loss: what noise may explain, and what tuning will not make up for.
AS_GOOD, HOPELESS = 1.04, 1.8
RECIPE = {"optimizer": "adamw", "batch_size": 32, "weight_decay": 0.01, "shift": 0.04}
LEARNING_RATE, TRANSFORMER_LEARNING_RATE = 2e-3, 1e-4


def _probe(task: Any, assignment: Any) -> Outcome:
    from hesm_pretrained.probing import probe  # not for listing the options

    return _tune(task, assignment) if assignment.is_last else probe(task, assignment)


def _tune(task: Any, assignment: Any) -> Outcome:
    from hesm_pretrained.tuning import Tuning

    return Tuning(task, assignment).run()


class PretrainedSpace(TrainableSpace[Subnetwork]):
    """Parts of pretrained networks: the backbone, its cut, blocks, channels, pooling and size."""

    Options = PretrainedOptions
    options: PretrainedOptions
    stages = (
        Stage("candidate", 0.16, epochs=0.0, measure=_probe),
        Stage("finalist", 0.28, entrants=2, min_seconds=20.0, measure=_tune),
        Stage("winner", 0.56, entrants=1, measure=_tune),
    )
    default_trials = 50
    seconds_per_image = 0.06

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.sources = {name_of(each): each for each in self.options.backbones}
        self.sizes = sorted(set(self.options.sizes or USUAL_SIZES))
        self.description = f"parts of {', '.join(self.sources)}"
        self.pooled_features = Memo()
        self.prefix_outputs = Memo(), Memo()  # of a convolutional network, and of a transformer
        self._backbones: dict[str, Backbone] = {}

    def __reduce__(self) -> Any:
        """A copy or a worker gets the options alone, and none of the weights or features."""
        return partial(type(self), **self.options.model_dump()), ()

    def backbone(self, name: str, needs_weights: bool = False) -> Backbone:
        if needs_weights or name not in self._backbones:
            from hesm_pretrained.backbone import open_backbone

            self._backbones[name] = open_backbone(self.sources.get(name, name), needs_weights)
        return self._backbones[name]

    def adapt(self, brief: Brief) -> Self:
        from hesm_pretrained.planning import plan_options

        return type(self)(**plan_options(self, brief))

    def choose_recipe(self, loader_at: Callable[[NetworkSpec], Any], context: Context) -> Recipe:
        from hesm.probes import choose_augmentation
        from hesm_pretrained.judging import make_judge

        return choose_augmentation(context.recipe, partial(make_judge, self, loader_at, context))

    def forecasts(self, loader_at: Callable[[NetworkSpec], Any], brief: Brief) -> Iterator[float]:
        from hesm_pretrained.forecasting import forecasts

        return forecasts(self, loader_at, brief)

    def size_ladder(self, context: Context) -> list[Context]:
        """Images are decoded once, at the largest size, and shrunk from that for each network."""
        return [context.with_size(max(self.sizes_of(name)[-1] for name in self.sources))]

    def network(self, architecture: Subnetwork, context: Context) -> NetworkSpec:
        from hesm_pretrained.costs import count_cost, estimate_cost
        from hesm_pretrained.network import build_subnetwork, check_fits

        backbone = self.backbone(architecture.backbone)
        check_fits(backbone, architecture)
        shape = backbone.input(architecture.size, context.image)
        facts = backbone, architecture, shape, context.classes
        rate = TRANSFORMER_LEARNING_RATE if backbone.is_transformer else LEARNING_RATE
        licence = backbone.config.get("license") or "not stated"
        return NetworkSpec(
            build=partial(build_subnetwork, *facts),
            input=shape,
            recipe=context.recipe.with_defaults(**RECIPE, learning_rate=rate),
            description=(
                f"{architecture.blocks - len(architecture.skipped)} of the {len(backbone.blocks)} "
                f"blocks of {architecture.backbone} (licence: {licence})"
            ),
            mean=backbone.statistic("mean", shape.colours),
            std=backbone.statistic("std", shape.colours),
            cost=partial(count_cost, *facts),
            estimate=partial(estimate_cost, *facts),
            credits={"backbone": architecture.backbone, "licence": licence},
        )

    @property
    def teacher(self) -> Subnetwork | None:
        source, size = self.options.teacher, self.options.teacher_size
        if not (source and size):
            return None
        return Subnetwork(source, size, len(self.backbone(source).blocks))

    def sizes_of(self, name: str) -> list[int]:
        backbone = self.backbone(name)
        if backbone.fixed_size:
            return [backbone.fixed_size]
        return sorted(set((self.options.backbone_sizes or {}).get(name, self.sizes)))

    def first_candidates(self) -> list[Subnetwork]:
        """A middling convolutional network and a transformer: either kind may be far the better.

        A transformer's probe is slow, so a search that came to it late could not try its cuts.
        """
        kinds = defaultdict(list)
        for name in sorted(self.sources, key=lambda each: self.backbone(each).parameter_count):
            kinds[self.backbone(name).is_transformer].append(name)
        return [self._usual_part(_middle(kinds[each])) for each in sorted(kinds)]

    def _usual_part(self, name: str) -> Subnetwork:
        blocks = round(USUAL_DEPTH * len(self.backbone(name).blocks))
        return self._tidied(Subnetwork(name, _middle(self.sizes_of(name)), blocks, POOLINGS[-1]))

    def sample(self, rng: Generator) -> Subnetwork:
        name = _pick(list(self.sources), rng)
        backbone = self.backbone(name)
        # Several draws, since the smallest networks are seldom the best.
        size, blocks = _pick(self.sizes_of(name), rng, draws=3), _pick(backbone.cuts, rng, draws=2)
        drawn = Subnetwork(name, size, blocks, _pick(POOLINGS, rng, draws=4))
        if self.options.prune and rng.random() < PRUNED_SHARE:
            drawn = drawn._replace(inner=_pick(INNER_PERCENTS[1:], rng))
        if self.options.prune and backbone.residual and rng.random() < PRUNED_SHARE:
            drawn = drawn._replace(skipped=(_pick(backbone.residual, rng),))
        return self._tidied(drawn)

    def mutate(self, architecture: Subnetwork, rng: Generator) -> Subnetwork:
        name, backbone = architecture.backbone, self.backbone(architecture.backbone)
        values: dict[str, Sequence[Any]] = {
            "backbone": list(self.sources),
            "size": self.sizes_of(name),
            "blocks": backbone.cuts,
            "pooling": POOLINGS,
        }
        if self.options.prune:
            toggled = (sorted({each} ^ set(architecture.skipped)) for each in backbone.residual)
            values |= {"inner": INNER_PERCENTS, "skipped": list(map(tuple, toggled)) or [()]}
        while True:  # it ends, since the pooling can always change
            choice = _pick(list(values), rng)
            change: Any = {choice: _pick(values[choice], rng)}
            if change.get("backbone", name) != name:  # cut the new one about as deep
                depth = self._depth(architecture) * len(self.backbone(change[choice]).blocks)
                change |= {"blocks": round(depth), "skipped": ()}
            if (mutant := self._tidied(architecture._replace(**change))) != architecture:
                return mutant

    def cross(self, first: Subnetwork, second: Subnetwork, rng: Generator) -> Subnetwork:
        choices = ["size", "pooling", "inner"]
        choices += ["blocks", "skipped"] * (first.backbone == second.backbone)
        taken = {each: getattr(second, each) for each in choices if rng.random() < 0.5}
        return self._tidied(first._replace(**taken))

    def _tidied(self, given: Subnetwork) -> Subnetwork:
        """The nearest network that the space has, without any choice that has no effect."""
        backbone = self.backbone(given.backbone)
        size = min(self.sizes_of(given.backbone), key=lambda each: abs(each - given.size))
        blocks = min(max(given.blocks, backbone.cuts[0]), backbone.cuts[-1])
        skipped = tuple(each for each in given.skipped if each <= blocks)
        inner = given.inner if blocks - len(skipped) > backbone.cuts[0] else 100
        return given._replace(size=size, blocks=blocks, inner=inner, skipped=skipped)

    def encode(self, architecture: Subnetwork) -> Array:
        lists = self.sources, self._all_sizes, self._block_numbers, POOLINGS, INNER_PERCENTS
        code = [
            value == own
            for own, values in zip(architecture, lists, strict=False)
            for value in values
        ]
        return np.array(code + [x in architecture.skipped for x in self._block_numbers], np.float32)

    def features(self, architecture: Subnetwork) -> Array:
        size, depth = math.log2(architecture.size), 2 * self._depth(architecture)
        is_transformer = self.backbone(architecture.backbone).is_transformer
        structure = [size, depth, is_transformer, is_transformer * depth]
        structure += [architecture.inner / 50, len(architecture.skipped)]
        return np.concatenate([self.encode(architecture), np.array(structure, np.float32)])

    def choices(self, architecture: Subnetwork) -> Mapping[str, Hashable]:
        return {
            "backbone": architecture.backbone,
            "size": architecture.size,
            "depth": f"{round(5 * self._depth(architecture)) / 5:.0%}",
            "pooling": architecture.pooling,
            "inner channels": f"{architecture.inner}%",
            "skipped blocks": len(architecture.skipped),
        }

    def shared_work(self, architecture: Subnetwork) -> Hashable:
        return architecture.body

    def finalists(self, ranking: Sequence[Measurement], count: int) -> list[Subnetwork]:
        """A probe does not say what tuning will add, so the finalists should differ in kind.

        Of networks that are about as good, the cheapest goes on: it can be tuned for more steps.
        """
        best = ranking[0]
        if best.level:  # a final is over, and has a standard error to say what is as good
            bound = best.metrics["ranking_loss"] + best.metrics["ranking_error"]
            tied = [x for x in ranking if x.level and x.metrics["ranking_loss"] <= bound]
            return [x.architecture for x in sorted(tied, key=lambda x: x.costs["flops"])][:count]
        hopeful = _within(HOPELESS, ranking)
        leaders: list[Measurement] = []
        for kind in (lambda name: self.backbone(name).is_transformer, lambda name: name):
            groups = defaultdict(list)
            for each in hopeful:
                groups[kind(each.architecture.backbone)].append(each)
            leaders += map(_cheapest_of_the_best, groups.values())
        return list(dict.fromkeys(each.architecture for each in leaders))[:count]

    def parse(self, text: str) -> Subnetwork:
        return parse_subnetwork(text)

    def format(self, architecture: Subnetwork) -> str:
        return str(architecture)

    def _depth(self, architecture: Subnetwork) -> float:
        return architecture.blocks / len(self.backbone(architecture.backbone).blocks)

    @cached_property
    def _all_sizes(self) -> list[int]:
        return sorted({size for name in self.sources for size in self.sizes_of(name)})

    @cached_property
    def _block_numbers(self) -> range:
        return range(1, max(len(self.backbone(name).blocks) for name in self.sources) + 1)


def _within(factor: float, ranking: Sequence[Measurement]) -> list[Measurement]:
    bound = factor * ranking[0].metrics["ranking_loss"]
    return [each for each in ranking if each.metrics["ranking_loss"] <= bound]


def _cheapest_of_the_best(ranking: Sequence[Measurement]) -> Measurement:
    """Pooling costs next to nothing, so it has the best that was measured."""
    cheapest = min(_within(AS_GOOD, ranking), key=lambda each: each.costs["flops"]).architecture
    return next(x for x in ranking if x.architecture._replace(pooling=cheapest.pooling) == cheapest)


def _middle[T](values: Sequence[T]) -> T:
    return values[len(values) // 2]


def _pick[T](values: Sequence[T], rng: Generator, draws: int = 1) -> T:
    """Of several draws, the one that comes last in `values`."""
    return values[int(rng.random(draws).max() * len(values))]
