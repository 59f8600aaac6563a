"""A space of plain convolutional networks, which train quickly from scratch."""

from hesm.core import Register, hookimpl


@hookimpl
def hesm_register(register: Register) -> None:
    register("space", "convnet", "hesm_convnet.space:ConvnetSpace")
