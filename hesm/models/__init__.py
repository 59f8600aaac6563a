"""A trained model: saving, loading, predicting, exporting and timing it."""

from hesm.models.card import Card
from hesm.models.export import Exporter, Runner
from hesm.models.onnx import onnx_runner, to_onnx

__all__ = ["Card", "Exporter", "Runner", "onnx_runner", "to_onnx"]
