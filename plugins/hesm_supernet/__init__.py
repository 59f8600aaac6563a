"""A single-path supernet for any trainable space."""

from hesm.core import Register, hookimpl


@hookimpl
def hesm_register(register: Register) -> None:
    register("supernet", "single-path", "hesm_supernet.supernet:SinglePath")
