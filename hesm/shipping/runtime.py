"""Running and timing a network in ONNX Runtime."""

import io
import statistics
import time
from dataclasses import replace
from typing import Any

import onnxruntime
import torch

from hesm.core import Architecture
from hesm.nn import Parts, Stack, TrainableSpace
from hesm.shipping.export import quietly
from hesm.shipping.model import Classifier

TIMING_SECONDS = 0.05
LEAST_RUNS = 9


def session(model: bytes) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def latency(
    space: TrainableSpace[Any], architecture: Architecture, stack: Stack, size: tuple[int, int]
) -> float:
    """The median seconds for one image, on one thread of this machine."""
    network = space.network(architecture, replace(stack, auxiliary=False), Parts())
    classifier = Classifier(network, [128.0] * stack.colours, [64.0] * stack.colours)
    image = torch.zeros(1, *size, stack.colours, dtype=torch.uint8)
    file: Any = io.BytesIO()
    with quietly():
        # The tracing exporter takes a tenth of the time, and this runs for many candidates.
        torch.onnx.export(classifier, (image,), file, input_names=["images"], dynamo=False)
    loaded, inputs = session(file.getvalue()), {"images": image.numpy()}
    times: list[float] = []
    end = time.perf_counter() + TIMING_SECONDS
    while len(times) < LEAST_RUNS or time.perf_counter() < end:
        started = time.perf_counter()
        loaded.run(None, inputs)
        times.append(time.perf_counter() - started)
    return statistics.median(times)
