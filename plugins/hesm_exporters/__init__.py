"""The export formats ONNX and pt2."""

from hesm.core import Register, hookimpl


@hookimpl
def hesm_register(register: Register) -> None:
    register("exporter", "onnx", "hesm_exporters.formats:Onnx")
    register("exporter", "pt2", "hesm_exporters.formats:Pt2")
