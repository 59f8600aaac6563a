"""A surrogate of gradient-boosted trees."""

from hesm.core import Register, hookimpl


@hookimpl
def hesm_register(register: Register) -> None:
    register("surrogate", "xgboost", "hesm_xgboost.surrogate:Boosted")
