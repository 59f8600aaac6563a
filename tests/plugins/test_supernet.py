import numpy as np
import pytest
import torch
from helpers import supernet_task

from hesm.training import Effort, evaluate, recalibrate, train
from hesm_darts.space import DartsSpace
from hesm_supernet.sampling import LearnedSampler
from hesm_supernet.supernet import SinglePath

SPACE = DartsSpace()
A, B = (SPACE.sample(np.random.default_rng(seed)) for seed in (1, 2))


@pytest.fixture(scope="module")
def task():
    return supernet_task(SPACE, "digits", cells=3, channels=8)


def pretrained(task, steps, **options):
    supernet = SinglePath(**options)
    supernet.pretrain(task, Effort(steps), seed=0)
    return supernet


def fine_tune(task, genotype, weights, steps):
    network = task.network(genotype, task.parts(0))
    if weights:
        network.load_state_dict(weights)
    train(network, task.loader, task.recipe, Effort(steps), seed=0)
    recalibrate(network, task.loader)
    return network, evaluate(network, task.loader, task.loader.data.validation)


@pytest.mark.slow
def test_inherited_weights_beat_equally_short_training_from_scratch(task):
    inherited = pretrained(task, 120).inherit(A)
    assert fine_tune(task, A, inherited, 4)[1].score > fine_tune(task, A, None, 4)[1].score + 0.1


@pytest.mark.parametrize("sampling", ["uniform", "learned"])
def test_scoring_one_architecture_does_not_change_anothers_score(task, sampling):
    supernet = pretrained(task, 5, sampling=sampling)
    first, _, again = (fine_tune(task, x, supernet.inherit(x), 2)[1].loss for x in (A, B, A))
    assert first == again


def test_recalibration_forgets_the_statistics_that_were_there(task):
    weights = pretrained(task, 5).inherit(A)
    spoilt = {name: x + 7 if "running" in name else x for name, x in weights.items()}
    assert fine_tune(task, A, weights, 0)[1].loss == fine_tune(task, A, spoilt, 0)[1].loss


def test_write_back_moves_shared_weights_and_no_others(task):
    supernet = pretrained(task, 2, write_back=0.25)
    before_a, before_b = supernet.inherit(A), supernet.inherit(B)
    supernet.write_back(A, {name: x + 4 for name, x in before_a.items()})
    assert torch.allclose(supernet.inherit(A)["head.weight"], before_a["head.weight"] + 1)
    moved = {name for name, x in supernet.inherit(B).items() if not torch.equal(x, before_b[name])}
    assert "stem.0.weight" in moved
    assert any("operations" in name and "weight" in name for name in before_b.keys() - moved)
    assert not any("running" in name for name in moved)


def test_learned_sampling_comes_to_prefer_paths_of_low_loss():
    def pools(genotype):
        return sum("pool" in edge.operation for cell in genotype for edge in cell.edges)

    sampler, rng = LearnedSampler(SPACE, loss=pools), np.random.default_rng(0)
    counts = [pools(sampler.sample(rng)) for _ in range(800)]
    assert np.mean(counts[-200:]) < 16 * 2 / 7 - 1  # a uniform draw has 16 × 2/7 pools
