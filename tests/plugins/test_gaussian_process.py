import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from hesm.core import Architectures
from hesm_choices.space import Choices
from hesm_gp.kernel import JITTER, Kernel, Posterior
from hesm_gp.surrogate import GaussianProcess


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    posterior = Posterior(rng.normal(size=(12, 5)), rng.normal(size=12), np.array([0, 0, 0, 1, 1]))
    point = rng.normal(size=posterior.size)
    numeric = approx_fprime(point, lambda at: posterior.loss(at)[0], 1e-6)
    np.testing.assert_allclose(posterior.loss(point)[1], numeric, atol=1e-4)


def test_the_kernel_agrees_with_scikit_learns():
    rng = np.random.default_rng(0)
    inputs, queries, targets = rng.normal(size=(9, 3)), rng.normal(size=(4, 3)), rng.normal(size=9)
    ours = Kernel(np.array([0.5, 1, 2]), np.ones(3), amplitude=2, noise=0.1)
    theirs = 2 * kernels.Matern(ours.weights**-0.5, nu=2.5) + kernels.DotProduct(1)
    fitted = GaussianProcessRegressor(theirs, alpha=0.1 + JITTER, optimizer=None).fit(
        inputs, targets
    )
    inverse, _ = ours.invert(ours.between(inputs, inputs))
    np.testing.assert_allclose(
        ours.between(queries, inputs) @ inverse @ targets, fitted.predict(queries)
    )
    np.testing.assert_allclose(ours.variance(queries), theirs.diag(queries))


@pytest.mark.parametrize("points", [800, 20])
def test_it_interpolates_and_doubts_what_it_has_not_seen(points):
    space = Choices(values={"x": list(range(100))})
    seen = np.arange(0, 60, 2)
    surrogate = GaussianProcess(points=points)
    surrogate.fit(Architectures(space, [(x,) for x in seen]), 50 + np.sin(seen / 10), seed=0)
    mean, std = surrogate.predict(Architectures(space, [(15,), (99,)]))
    assert mean[0] == pytest.approx(50 + np.sin(1.5), abs=0.1)
    assert std[1] > 2 * std[0]
