"""A model in a run folder. No pickle is ever loaded from it."""

import json
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from hesm.core import InputError, Weights
from hesm.core.files import replace_file
from hesm.core.registry import installed
from hesm.data import Pixels
from hesm.models.card import CARD_FILE, WEIGHTS_FILE, Card
from hesm.models.export import export
from hesm.nn import Context, NetworkSpec, Recipe


@dataclass(frozen=True)
class Model:
    folder: Path
    card: Card

    @property
    def has_onnx(self) -> bool:
        """False if the export failed when the model was saved."""
        return "model.onnx" in self.card.checksums or not self.card.checksums

    def exported(self, format: str) -> tuple[bytes, float]:
        """A file, stored or newly exported, and how far its logits are from PyTorch's."""
        files = {name: self._read(name) for name in self.card.checksums}
        if content := files.get(name := f"model.{format}"):
            return content, self.card.differences[name]
        return export(self.classifier(), self.card, format)

    def classifier(self) -> Any:
        """The model as a torch module, for which its space must be installed."""
        from safetensors import SafetensorError
        from safetensors.torch import load

        card = self.card
        if card.space is None:
            raise InputError(
                f"The network in {self.folder} is your own module, so hesm has it only as "
                f"{' and '.join(card.differences) or WEIGHTS_FILE}. For anything else, build the "
                f"module and load {WEIGHTS_FILE} into it."
            )
        space = installed().load("space", card.space)(**card.space_options)
        size = space.NetworkOptions(**card.network)
        context = Context(len(card.classes), card.native, Recipe(), size, size)
        spec = space.network(space.parse(card.architecture), context)
        try:
            return make_classifier(spec, card, load(self._read(WEIGHTS_FILE) or b""))
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise InputError(f"Cannot load {self.folder / WEIGHTS_FILE}: {error}") from None

    def _read(self, name: str) -> bytes | None:
        path = self.folder / name
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        if (checksum := self.card.checksums.get(name)) and checksum != sha256(content).hexdigest():
            raise InputError(
                f"{path} is damaged: it does not match the checksum in {CARD_FILE}. Copy it again "
                "from the original run folder."
            )
        return content


def make_classifier(spec: NetworkSpec, card: Card, weights: Weights) -> Any:
    """Weights that the network lacks, such as an auxiliary head's, are left out."""
    from hesm.models.classifier import Classifier
    from hesm.nn.building import build_network

    network = build_network(spec, len(card.classes))
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    return Classifier(network, card.mean, card.std)


def save_model(folder: Path, classifier: Any, card: Card, examples: Pixels) -> list[str]:
    """Store the weights, and exports that need none of the network's code. Returns any notes."""
    from safetensors.torch import save

    weights = classifier.network.state_dict()
    files = {WEIGHTS_FILE: save({name: x.contiguous().clone() for name, x in weights.items()})}
    differences, notes = {}, []
    for format in stored_formats(can_rebuild=card.space is not None):
        name = f"model.{format}"
        try:
            files[name], differences[name] = export(classifier, card, format, examples)
        except Exception as error:  # the weights are worth keeping all the same
            notes.append(f"The winner cannot be stored as {format}: {first_line(error)}")
    checksums = {name: sha256(content).hexdigest() for name, content in files.items()}
    card = replace(card, checksums=checksums, differences=differences)
    files[CARD_FILE] = json.dumps(asdict(card), indent=2).encode() + b"\n"
    for name, content in files.items():
        replace_file(folder / name, content)
    return notes


def stored_formats(can_rebuild: bool) -> tuple[str, ...]:
    """A network that hesm cannot build again has to be exported while its code is at hand."""
    return ("onnx",) if can_rebuild else ("onnx", "pt2")


def first_line(error: BaseException) -> str:
    """Of the root cause, since torch's exporters wrap it in pages of advice."""
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().partition("\n")[0] or type(error).__name__
