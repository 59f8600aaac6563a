"""The forms in which hesm reads images from disk."""

from hesm.core import Register, hookimpl


@hookimpl
def hesm_register(register: Register) -> None:
    register("source", "named", "hesm_sources.named:Named")
    register("source", "idx", "hesm_sources.idx:Idx")
    register("source", "npz", "hesm_sources.npz:Npz")
    register("source", "csv", "hesm_sources.files:List")
    register("source", "folders", "hesm_sources.files:Folder")
    register("source", "archive", "hesm_sources.files:Archive")
