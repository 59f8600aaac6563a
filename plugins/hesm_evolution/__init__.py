"""The paper's evolution: roulette selection with an elite archive."""

from hesm.core import Register, hookimpl


@hookimpl
def hesm_register(register: Register) -> None:
    register("optimizer", "roulette", "hesm_evolution.roulette:Roulette")
