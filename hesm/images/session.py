"""What `search` and `train` both do on images, before and after their training."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hesm.config import Config
from hesm.core import InputError
from hesm.core.journal import Journal, Listener
from hesm.data import Catalogue, ImageSet, load
from hesm.images.keeping import Keeper
from hesm.images.limits import Limits
from hesm.images.sizing import Size
from hesm.nn import TrainableSpace
from hesm.shipping.model import Card, Model
from hesm.training import Device, Feed, Recipe, Task, assess
from hesm.training.memory import within_memory

ESTIMATE_AFTER = 2.0  # seconds of decoding
LOADING_SHARE = 0.8  # of the time left


@dataclass(frozen=True)
class Session:
    config: Config
    size: Size
    task: Task
    limits: Limits
    keeper: Keeper

    @classmethod
    def open(
        cls,
        config: Config,
        space: TrainableSpace[Any],
        catalogue: Catalogue,
        size: Size,
        recipe: Recipe,
        device: Device,
        deadline: float | None,
        show: Listener,
    ) -> Self:
        data = load(catalogue, size.image, config.settings.split_seed, _watch(deadline, show))
        stack = size.stack(len(data.classes), data.shape.colours, recipe.auxiliary_weight > 0)
        task = Task(space, stack, Feed(data, device), recipe)
        limits = Limits(config.settings, space, stack, size.image)
        return cls(config, size, task, limits, Keeper(config.settings.checkpoint_interval))

    def begin(self, checkpoints: Path, journal: Journal) -> None:
        self.keeper.open(checkpoints, journal)
        self.limits.recall = journal.recall

    @property
    def data(self) -> ImageSet:
        return self.task.feed.data

    def settled(self) -> dict[str, Any]:
        """The config sections that the rules have filled in."""
        return {"network": self.size.settled(), "training": self.task.recipe.model_dump()}

    def facts(self, workers: int = 1) -> dict[str, Any]:
        """For the journal's first line."""
        data, device = self.data, self.task.feed.device
        gpus = min(workers, len(device.visible_gpus()) or 1) * (device.place.type == "cuda")
        return {
            "metric": data.metric,
            "device": str(device),
            "gpus": gpus,
            "notes": data.notes,
            "data": {
                "name": data.name,
                "digest": data.digest,
                "classes": list(data.classes),
                "shape": list(data.shape),
                "train": len(data.train),
                "validation": len(data.validation),
                "test": len(data.test),
                "unreadable": data.unreadable,
            },
        }

    def conclude(self, architecture: Any, trial: int, folder: Path) -> dict[str, Any]:
        """Save the model, and give its results on the test split, which has no other use."""
        task, feed, weights = self.task, self.task.feed, self.keeper.load(trial)
        network = task.network(architecture, task.parts(0))
        network.load_state_dict(weights)
        card = Card(
            space=self.config.choice("space")[0],
            space_options=task.space.options.model_dump(),
            architecture=task.space.format(architecture),
            stack=task.stack,
            shape=self.data.shape,
            classes=list(self.data.classes),
            mean=feed.mean,
            std=feed.std,
            source_range=self.data.source_range,
        )
        Model(card, weights).save(folder)
        test = within_memory(task, lambda x: assess(network, x.feed, self.data.test, exact=True))
        pairs = Counter(zip(self.data.labels[self.data.test].tolist(), test.guesses, strict=True))
        return {"test_score": test.score, "confusion": [[*x, pairs[x]] for x in sorted(pairs)]}


def trainable(space: Any, config: Config) -> TrainableSpace[Any]:
    if not isinstance(space, TrainableSpace):
        raise InputError(f"The space {config.choice('space')[0]!r} has no networks to train.")
    return space


def _watch(deadline: float | None, show: Listener) -> Callable[[int, int], None]:
    """Shows the decoding's progress, and stops it early if it would use up the time."""
    first: list[tuple[float, int]] = []

    def on_progress(done: int, total: int) -> None:
        show({"event": "count", "activity": "Loading images", "done": done, "total": total})
        now = time.monotonic()
        if not first or done <= first[0][1]:
            first[:] = [(now, done)]
        since, done_then = first[0]
        if deadline and now - since > ESTIMATE_AFTER:
            needed = (total - done) * (now - since) / (done - done_then)
            if needed > max(LOADING_SHARE * (deadline - now), ESTIMATE_AFTER):
                raise InputError(
                    f"Loading the {total:,} images takes about {needed + now - since:,.0f} s, "
                    "which leaves too little of the time for training. Allow more; later runs on "
                    "the same images load from the cache."
                )

    return on_progress
