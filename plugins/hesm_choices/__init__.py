"""A space of independent choices, for tables and users' own objectives."""

from hesm.core import Register, hookimpl


@hookimpl
def hesm_register(register: Register) -> None:
    register("space", "choices", "hesm_choices.space:Choices")
