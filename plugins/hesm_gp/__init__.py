"""A Gaussian-process surrogate."""

from hesm.core import Register, hookimpl


@hookimpl
def hesm_register(register: Register) -> None:
    register("surrogate", "gp", "hesm_gp.surrogate:GaussianProcess")
