"""The paper's random-forest surrogate."""

from hesm.core import Register, hookimpl


@hookimpl
def hesm_register(register: Register) -> None:
    register("surrogate", "rf", "hesm_forest.forest:RandomForest")
