"""Converting a classifier to ONNX, and running and timing it in ONNX Runtime."""

import io
import os
import statistics
import time
from collections.abc import Mapping
from typing import Any

from hesm.data import Shape
from hesm.models.export import Runner, compare_logits, noise, quietly

OPSET = 17
TIMING_SECONDS = 0.05
MIN_TIMED_RUNS = 9


def to_onnx(classifier: Any, shape: Shape, metadata: Mapping[str, str]) -> bytes:
    import onnx

    with quietly():
        try:
            model = onnx.load_from_string(content := _by_tracing(classifier, shape))
            compare_logits(classifier, onnx_runner(content), shape)
        except Exception:  # tracing takes a tenth of the time, but cannot handle every module
            model = _by_torch_export(classifier, shape)
    onnx.helper.set_model_props(model, dict(metadata))
    return model.SerializeToString()


def onnx_runner(model: bytes, threads: int = 0) -> Runner:
    """With 0 `threads`, it uses all the cores."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when the library is loaded
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4  # errors are raised
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda images: session.run(None, {"images": images})[0]


def latency(model: bytes, shape: Shape) -> float:
    """The median seconds for one image, on one thread of this machine."""
    run, image = onnx_runner(model, threads=1), noise(shape, 1)
    times: list[float] = []
    end = time.perf_counter() + TIMING_SECONDS
    while len(times) < MIN_TIMED_RUNS or time.perf_counter() < end:
        started = time.perf_counter()
        run(image)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def _by_tracing(classifier: Any, shape: Shape) -> bytes:
    file: Any = io.BytesIO()
    batch = {name: {0: "batch"} for name in ("images", "logits")}
    _export(classifier, shape, f=file, dynamo=False, dynamic_axes=batch, opset_version=OPSET)
    return file.getvalue()


def _by_torch_export(classifier: Any, shape: Shape) -> Any:
    program = _export(classifier, shape, dynamic_shapes=({0: "batch"},), verbose=False)
    # This exporter notes a stack trace on each node, which would give away local paths.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    return program.model_proto


def _export(classifier: Any, shape: Shape, **options: Any) -> Any:
    import torch

    example = torch.tensor(noise(shape, 2))
    return torch.onnx.export(
        classifier, (example,), input_names=["images"], output_names=["logits"], **options
    )
