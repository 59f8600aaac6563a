"""Components that each break one rule of their contract, by the check that must notice."""

import itertools
import threading
from dataclasses import replace

import numpy as np
import torch
from pydantic import Field

from hesm.authoring.templates import evaluator, optimizer, space, supernet, surrogate
from hesm.core import Edge, Graph, Options, Prediction, Request
from hesm.nn import Cost, Stage
from hesm_nb201.space import Nb201Space

BROKEN = []
calls = itertools.count()


def breaks(claim, says=""):
    return lambda component: BROKEN.append((component, claim, says)) or component


@breaks("implements its interface", "no `options`")
class ForgetsSuper(surrogate.Example):
    def __init__(self, **options):
        pass


@breaks("declares its options", "'width' has no description")
class Undescribed(surrogate.Example):
    class Options(Options):
        width: int = 1


@breaks("declares its options", "come back from a config file")
class LosesAnOption(surrogate.Example):
    class Options(Options):
        width: int = Field(default_factory=lambda: next(calls), exclude=True, description="x")


@breaks("can be copied", "lock")
class HoldsALock(surrogate.Example):
    def __init__(self, **options):
        super().__init__(**options)
        self.lock = threading.Lock()


@breaks("declares its input", "'one-hot'")
class Misspelt(surrogate.Example):
    input = "one-hot"


@breaks("predicts one score for each input", "the shape (60, 1)")
class Column(surrogate.Example):
    def predict(self, inputs):
        return super().predict(inputs)[0][:, None]


@breaks("predicts one score for each input", "the shape ()")
class Squeezes(surrogate.Example):
    def predict(self, inputs):
        return super().predict(inputs)[0].squeeze()


@breaks("replays from a journal")
@breaks("repeats with the same seed", "random_state=seed")
class Unseeded(surrogate.Example):
    def fit(self, inputs, scores, seed):
        super().fit(inputs, scores + np.random.default_rng().normal(size=len(scores)), seed)


@breaks("learns from one sample", "IndexError at broken.py:")
class NeedsTwo(surrogate.Example):
    def fit(self, inputs, scores, seed):
        super().fit(inputs, scores - scores[1], seed)


@breaks("learns from constant scores", "NaN")
class Standardises(surrogate.Example):
    @np.errstate(all="ignore")
    def fit(self, inputs, scores, seed):
        super().fit(inputs, (scores - scores.mean()) / scores.std(), seed)


@breaks("learns from equal inputs", "LinAlgError")
class Inverts(surrogate.Example):
    def fit(self, inputs, scores, seed):
        np.linalg.inv((inputs[:, None] == inputs).all(axis=2).astype(float))
        super().fit(inputs, scores, seed)


@breaks("leaves the scores unchanged")
class CentresInPlace(surrogate.Example):
    def fit(self, inputs, scores, seed):
        scores -= scores.mean()
        super().fit(inputs, scores, seed)


@breaks("predicts higher for better", "τ is -")
class PredictsError(surrogate.Example):
    def fit(self, inputs, scores, seed):
        super().fit(inputs, 1 - scores, seed)


@breaks("learns again at each fit")
class FitsOnce(surrogate.Example):
    def fit(self, inputs, scores, seed):
        if not hasattr(self, "_index"):
            super().fit(inputs, scores, seed)


@breaks("proposes before any score")
@breaks("copes with predictions alone")
class NeedsALeader(optimizer.Example):
    def tell(self, scores):
        self._leader = max((x for x in scores if x.measured), key=lambda x: x.score)


@breaks("proposes as many as asked", "Asked for 1, it proposed 10")
class AlwaysTen(optimizer.Example):
    def ask(self, space, count, rng):
        return super().ask(space, 10, rng)


@breaks("repeats with the same generator")
@breaks("replays from a journal")
class OwnGenerator(optimizer.Example):
    def ask(self, space, count, rng):
        return super().ask(space, count, np.random.default_rng(next(calls)))


@breaks("copes with one score")
class NeedsARunnerUp(optimizer.Example):
    def tell(self, scores):
        self._leader = sorted(scores, key=lambda x: x.score)[-2]


@breaks("copes with constant and negative scores", "ZeroDivisionError")
class Proportional(optimizer.Example):
    def tell(self, scores):
        self._leader = max(scores, key=lambda x: x.score / sum(y.score for y in scores))


@breaks("decides on every candidate", "passed over")
class Forgetful(evaluator.Example):
    def evaluate(self, candidates, history, predictor):
        yield Request(candidates[0])


@breaks("decides on every candidate", "requested level 1; history.levels is 1")
class Overreaches(evaluator.Example):
    def evaluate(self, candidates, history, predictor):
        return (Request(each, int(bool(history.scored()))) for each in candidates)


@breaks("copes with one trial", "no initial population")
class HalvesTheBudget(evaluator.Example):
    def demand(self, history):
        return history.budget.trials // 2


@breaks("copes with constant scores")
class ScalesByRange(evaluator.Example):
    def demand(self, history):
        scores = [each.score for each in history.scored()]
        return 6 + int(1 / (max(scores) - min(scores))) if scores else 6


@breaks("copes with failed trials")
@breaks("copes with trials in flight")
class TrustsTheFirstGeneration(evaluator.Example):
    def evaluate(self, candidates, history, predictor):
        if history.generation:
            yield Prediction(candidates[0], history.scored()[0].score)
        yield from map(Request, candidates)


@breaks("replays from a journal")
class CountsAcrossInstances(evaluator.Example):
    def __init__(self):
        super().__init__(initial=2 + next(calls) % 5)


@breaks("samples plain values", "int64")
class NumpyPicks(space.Example):
    def sample(self, rng):
        return tuple(rng.integers(self.sizes))


@breaks("repeats with the same generator")
@breaks("replays from a journal")
class OwnSamples(space.Example):
    def sample(self, rng):
        return super().sample(np.random.default_rng(next(calls)))


@breaks("parses what it prints", "came back as [")
class ParsesToAList(space.Example):
    def parse(self, text):
        return list(super().parse(text))


@breaks("refuses other text", "hesm.InputError")
class ParsesCarelessly(space.Example):
    def parse(self, text):
        return tuple(map(space.WIDTHS.index, map(int, text.split("|"))))


@breaks("encodes at one length", "`features` gave the shapes")
class Ragged(space.Example):
    def features(self, architecture):
        return np.ones(20 + architecture[0])


@breaks("mutates and crosses", "as it was")
class NeverMutates(space.Example):
    def mutate(self, architecture, rng):
        return architecture


@breaks("describes itself for the report", "the edge")
class DrawsBackward(space.Example):
    def graphs(self, architecture):
        return {"cell": Graph((Edge(1, 2, "conv_1x1"),), (1,), 1)}


@breaks("orders its stages", "out of order")
class FinalFirst(space.Example):
    stages = (Stage("winner", 0.5, entrants=1), Stage("candidate", 0.5))


@breaks("builds networks that give logits", "returned the shape (2, 10)")
class AlwaysTenClasses(space.Example):
    def network(self, architecture, context):
        return super().network(architecture, replace(context, classes=10))


@breaks("builds networks that give logits", "`network` returned a Sequential")
class ReturnsAModule(space.Example):
    def network(self, architecture, context):
        return super().network(architecture, context).build()


@breaks("builds networks that give logits", "but torch counts")
class Miscounts(space.Example):
    def network(self, architecture, context):
        return replace(super().network(architecture, context), cost=lambda: Cost(1, 1))


@breaks("shares its weights if of cells", "head.weight is not from `parts`")
class OwnHead(Nb201Space):
    def stack_cells(self, architecture, stack, parts):
        network = super().stack_cells(architecture, stack, parts)
        network.head = type(network.head)(network.head.in_features, stack.classes)
        return network


@breaks("runs a search and ships its winner", "does not require grad")
class Untrainable(space.Example):
    def network(self, architecture, context):
        spec = super().network(architecture, context)
        return replace(spec, build=lambda: spec.build().requires_grad_(False))


@breaks("gives weights that fit", "Missing key")
class DropsTheHead(supernet.Example):
    def inherit(self, architecture):
        return {k: v for k, v in super().inherit(architecture).items() if "head" not in k}


@breaks("trains the shared weights")
class TrainsACopy(supernet.Example):
    def pretrain(self, task, effort, seed):
        super().pretrain(task, effort, seed)
        self._parts = task.parts(seed)


@breaks("hands out copies")
class SharesTensors(supernet.Example):
    def inherit(self, architecture):
        return self._task.network(architecture, self._parts).state_dict()


@breaks("replays from a journal")
class GlobalSeed(supernet.Example):
    def pretrain(self, task, effort, seed):
        super().pretrain(task, effort, int(torch.randint(10**9, ())))
