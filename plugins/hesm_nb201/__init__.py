"""NAS-Bench-201 (Dong and Yang, ICLR 2020): its cell space and its tables."""

from hesm.core import Register, hookimpl


@hookimpl
def hesm_register(register: Register) -> None:
    register("space", "nb201", "hesm_nb201.space:Nb201Space")
    register("table", "nb201", "hesm_nb201.table:load")
