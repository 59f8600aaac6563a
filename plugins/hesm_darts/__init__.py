"""The DARTS cell space (Liu, Simonyan and Yang, ICLR 2019)."""

from hesm.core import Register, hookimpl


@hookimpl
def hesm_register(register: Register) -> None:
    register("space", "darts", "hesm_darts.space:DartsSpace")
