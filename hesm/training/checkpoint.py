"""Saves a long training now and then, so that a resumed run goes on with the very next step."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from hesm.core import Weights
from hesm.core.errors import StorageError
from hesm.core.files import replace_file
from hesm.training.optimizers import UpdateRule


def save_weights(path: Path, weights: Weights, facts: Any = None) -> None:
    tensors = {name: each.detach().contiguous() for name, each in weights.items()}
    replace_file(path, save(tensors, {"facts": json.dumps(facts)}))


def load_weights(path: Path) -> tuple[dict[str, Tensor], Any]:
    try:
        with safe_open(path, "pt") as file:
            names = file.keys()
            return {x: file.get_tensor(x) for x in names}, json.loads(file.metadata()["facts"])
    except (OSError, SafetensorError) as error:
        raise StorageError(f"Cannot read the weights in {path}: {error}") from None


class Checkpoint:
    """Tensors are stored by the order in which they first appear, since a supernet grows."""

    def __init__(
        self, path: Path, interval: float, on_save: Callable[[], object] = lambda: None
    ) -> None:
        self._path, self._interval = path, interval  # seconds between saves
        self._on_save = on_save
        self._saved = time.monotonic()
        self._tracked: dict[Tensor, None] = {}
        self._latest: nn.Module | None = None
        self._stored, facts = load_weights(self._path) if self._path.exists() else ({}, {})
        self.position: dict[str, Any] | None = facts.get("position")
        self._values: list[float] = facts.get("values", [])
        self._recalled = 0

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._saved >= self._interval

    def track(self, network: nn.Module) -> None:
        if network is not self._latest:
            self._latest = network
            self._tracked |= dict.fromkeys([*network.parameters(), *network.buffers()])

    def recall(self, compute: Callable[[], float]) -> float:
        """Compute a value and store it or, while resuming, give the one that was stored."""
        if self._recalled == len(self._values):
            self._values.append(compute())
        self._recalled += 1
        return self._values[self._recalled - 1]

    def save(self, position: dict[str, Any], rule: UpdateRule) -> None:
        tensors = {}
        for number, each in enumerate(self._tracked):
            tensors[f"{number}"] = each
            tensors |= {f"{number}.{kind}": x[each] for kind, x in rule.states.items() if each in x}
        save_weights(self._path, tensors, {"position": position, "values": self._values})
        self._on_save()
        self._saved = time.monotonic()

    @torch.no_grad()
    def restore(self, rule: UpdateRule) -> None:
        """Call it once the networks of all the saved steps have been tracked again."""
        tracked = list(self._tracked)
        try:
            for name, stored in self._stored.items():
                number, _, kind = name.partition(".")
                (rule.states[kind][tracked[int(number)]] if kind else tracked[int(number)]).copy_(
                    stored
                )
        except IndexError, RuntimeError:
            raise StorageError(
                f"{self._path} does not fit the network; a plugin may have changed. Delete the "
                "file to repeat that training."
            ) from None
        self._stored = {}
