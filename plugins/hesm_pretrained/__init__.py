"""A space of networks that are cut out of pretrained backbones."""

from hesm.core import Register, hookimpl


@hookimpl
def hesm_register(register: Register) -> None:
    register("space", "pretrained", "hesm_pretrained.space:PretrainedSpace")
