"""Each writes one file that needs neither hesm nor the network's code."""

import copy
import json
from pathlib import Path
from typing import Any

from hesm.models import Card, Exporter, Runner, onnx_runner, to_onnx


class Onnx(Exporter):
    """For ONNX Runtime and most other runtimes."""

    def write(self, classifier: Any, card: Card, path: Path) -> Runner:
        path.write_bytes(to_onnx(classifier, card.shape, card.metadata()))
        return onnx_runner(path.read_bytes())


class Pt2(Exporter):
    """PyTorch's own format, for `torch.export.load`."""

    def write(self, classifier: Any, card: Card, path: Path) -> Runner:
        import torch

        classifier = copy.deepcopy(classifier).to(memory_format=torch.contiguous_format)
        example = torch.zeros(2, *card.shape, dtype=torch.uint8)
        batch = {0: torch.export.Dim.DYNAMIC}
        program = torch.export.export(classifier, (example,), dynamic_shapes=(batch,))
        for node in program.graph.nodes:
            node.meta.pop("stack_trace", None)  # it would give away local paths
        torch.export.save(program, path, extra_files={"metadata.json": json.dumps(card.metadata())})
        loaded = torch.export.load(path).module()
        return lambda images: loaded(torch.tensor(images)).detach().numpy()
