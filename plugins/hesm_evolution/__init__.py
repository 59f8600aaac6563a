"""The paper's evolution, and two baselines."""

from hesm.core import Register, hookimpl


@hookimpl
def hesm_register(register: Register) -> None:
    register("optimizer", "roulette", "hesm_evolution.roulette:Roulette")
    register("optimizer", "random", "hesm_evolution.baselines:RandomSearch")
    register("optimizer", "regularized", "hesm_evolution.baselines:RegularizedEvolution")
