"""A single-path supernet for any space of cells."""

from hesm.core import Register, hookimpl


@hookimpl
def hesm_register(register: Register) -> None:
    register("supernet", "single-path", "hesm_supernet.supernet:SinglePath")
