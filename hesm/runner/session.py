"""What a search and a training on images both do, before and after they train."""

import io
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from hesm.core import Architecture, InputError, WeightSharingModel
from hesm.core.files import replace_file
from hesm.data import Catalogue, decode_test_split, expected_counts, find, load, load_at
from hesm.data.decoding import OnProgress
from hesm.data.survey import contact_sheet
from hesm.measurers.images.checkpoints import CheckpointStore
from hesm.measurers.images.costs import CostModel, time_latency
from hesm.measurers.images.delegating import DelegatingMeasurer
from hesm.measurers.images.limits import Limits
from hesm.measurers.images.measurer import ImageMeasurer, Setup
from hesm.measurers.images.schedule import Schedule
from hesm.measurers.images.user_space import UserSpace
from hesm.models.card import Card
from hesm.models.model import make_classifier, save_model
from hesm.nn import Brief, Context, NetworkSpec, TrainableSpace
from hesm.runner.choices import choices_space, with_mapping
from hesm.runner.run import Run
from hesm.runs.components import Components
from hesm.runs.config import Config
from hesm.runs.result import Result
from hesm.runs.stored import CHECKPOINTS, SAMPLES_FILE, StoredRun
from hesm.training import BatchLoader, Device, Task, infer, score_logits, settle_ties
from hesm.training.memory import within_memory

GPU_BATCH_SIZE = 256
ESTIMATE_AFTER = 2.0  # seconds of decoding, after which its end is estimated
LOADING_SHARE = 0.8  # of the time left; decoding that would take more is refused
CHECKED_IMAGES = 16  # real ones, on which a stored export must agree with PyTorch


class ImageSession:
    """Call `adapt`, `load` and `choose_recipe`; `start` once the run is recording; then `save` and
    `finish`."""

    setup: Setup

    def __init__(
        self,
        run: Run,
        config: Config,
        objects: Mapping[str, Any],
        catalogue: Catalogue | None = None,
    ) -> None:
        """`objects` are the arguments that a config file cannot hold."""
        self.run, self.settings = run, config.settings
        self.components = Components(config, objects)
        self._objects = [key for key in ("data", "model") if key in objects]
        self._choices: Any = None
        self.space = self._build_space(config, objects)
        self.device = Device.choose(self.settings.device, config.training.precision)
        self.catalogue = catalogue or find(
            objects.get("data", self.settings.data), self.settings.selection
        )
        is_on_gpu = self.device.place.type == "cuda"
        recipe = config.training.with_defaults(
            **{"flip": True} if self.catalogue.mirrorable else {},
            **{"batch_size": GPU_BATCH_SIZE} if is_on_gpu and not self.is_delegated else {},
        )
        requested = self.space.NetworkOptions.check(config.section("network"), "network")
        classes, native = len(self.catalogue.classes), self.catalogue.native_shape
        self.context = Context(classes, native, recipe, requested)
        self.notes: list[str] = []

    def _build_space(self, config: Config, objects: Mapping[str, Any]) -> TrainableSpace[Any]:
        if "model" in objects:
            choices = objects.get("choices") or config.section("space").get("values")
            space, values = choices_space(config, self.components, choices)
            if self.run.stored and values.labels != self.run.stored.config["space"]["values"]:
                raise InputError("The choices are not those that the run began with.")
            self._choices = values.values
            self._objects += ["choices"] * values.has_objects
            return UserSpace(space, values, objects["model"])
        space = self.components.space()
        if not isinstance(space, TrainableSpace):
            raise InputError(
                f"The space {config.choice('space')[0]!r} has no networks to train. For your own "
                "networks, give `choices` and `model` in Python."
            )
        return space

    @property
    def is_users_model(self) -> bool:
        return isinstance(self.space, UserSpace)

    @property
    def is_delegated(self) -> bool:
        """Whether the space's stages have their own `measure` functions."""
        return any(each.measure for each in self.space.stages)

    def brief(
        self,
        seconds: float,
        check_time: Callable[[float], None],
        epochs: float | None,
        architecture: Architecture = None,
    ) -> Brief:
        """Of a run whose stages have so many `seconds` in all."""
        return Brief(
            self.context,
            expected_counts(self.catalogue),
            seconds,
            bool(self.settings.time),
            self.settings.limits,
            self.device,
            self.run.downloading,
            self.notes.append,
            architecture,
            epochs,
            check_time,
            is_resumed=bool(self.run.stored),
            time_latency=partial(time_latency, classes=self.context.classes),
        )

    def adapt(self, brief: Brief) -> None:
        self.space = self.space.adapt(brief)
        self.components.sections["space"] |= self.space.options.model_dump(mode="json")

    def load(self, sized: Context) -> None:
        """Decode the images at the size that has been chosen."""
        run, allowed = self.run, self.settings.time
        # A resumed run is never refused for lack of time.
        deadline = None if run.stored or not allowed else time.monotonic() + allowed - run.elapsed
        on_progress = _watch_loading(deadline, run.terminal.count_images)
        data = load(self.catalogue, sized.image[:2], self.settings.split_seed, on_progress)
        # Decoding may have found colour that the first look at a few images missed.
        self.context = replace(sized, native=sized.native._replace(colours=data.shape.colours))
        self._data, self._data_at = data, cache(partial(load_at, self.catalogue, data))
        self.notes += data.notes

    def loader_at(self, spec: NetworkSpec) -> BatchLoader:
        return BatchLoader(self._data_at(spec.input), self.device, spec.mean, spec.std)

    def choose_recipe(self) -> None:
        space, device = self.space, self.settings.device
        self.context = replace(
            self.context, recipe=space.choose_recipe(self.loader_at, self.context)
        )
        self.setup = Setup(space, self.context, self._data, self._data_at, device)
        if self.run.stored and self.is_users_model:
            self._check_same_model(self.run.stored)

    def _check_same_model(self, stored: StoredRun) -> None:
        """A function cannot be stored, but the sizes of the networks that it built were."""
        costs = self.limits().costs
        for _, trial in stored.timeline()[-3:]:
            params = costs.count(self.space.parse(trial["architecture"])).params
            if params != trial["costs"]["params"]:
                raise InputError(
                    f"For {trial['architecture']}, `model` builds {params:,} parameters. That is "
                    f"not the network that the run measured, which had "
                    f"{trial['costs']['params']:,}. Give the same function, or start a new run."
                )

    def document(self) -> dict[str, Any]:
        """The settings, with all that the run has filled in so far."""
        recipe = self.context.recipe.model_dump(exclude_unset=not self.space.has_one_recipe)
        sections = {"network": self.context.size.model_dump(), "training": recipe}
        settings = self.settings.model_dump() | {"data": self.catalogue.name}
        return settings | self.components.sections | sections

    def facts(self, description: str, workers: int = 1) -> dict[str, Any]:
        """For the journal's first line."""
        data, device = self.setup.data, self.device
        return {
            "metric": data.metric,
            "network": description,
            "device": str(device),
            "gpus": min(workers, len(device.visible_gpus()) or 1) * (device.place.type == "cuda"),
            "notes": self.notes,
            "objects": self._objects + self.components.unnamed,
            "data": {
                "name": data.name,
                "digest": data.digest,
                "classes": list(data.classes),
                "shape": list(data.shape),
                "train": len(data.train),
                "validation": len(data.validation),
                "test": len(data.test),
                "left_out": data.left_out,
                "survey": data.survey,
            },
        }

    def limits(self, **recall: Any) -> Limits:
        limits = self.settings.limits
        return Limits(limits, CostModel(self.space, self.context, "latency" in limits, **recall))

    def start(self, schedule: Schedule, supernet: WeightSharingModel | None) -> ImageMeasurer:
        data, sheet = self.setup.data, io.BytesIO()
        contact_sheet(data.images, data.labels, data.train).save(sheet, "PNG")
        replace_file(self.run.folder / SAMPLES_FILE, sheet.getvalue())
        if self.settings.time:  # or the first trial could take up the whole search's share
            self.run.wait_for_tracker()
        journal, interval = self.run.journal, self.settings.checkpoint_interval
        self._store = CheckpointStore(self.run.folder / CHECKPOINTS, journal, interval)
        limits = self.limits(recall=journal.recall)
        kind = DelegatingMeasurer if self.is_delegated else ImageMeasurer
        self._measurer = kind(self.setup, schedule, limits, supernet, self._store)
        return self._measurer

    def save(self, architecture: Architecture, trial: int) -> dict[str, Any]:
        """Save the model, and give its results on the test split, which has no other use."""
        spec = self.space.network(architecture, self.context.for_inference())
        data = self.setup.data_at(spec.input)
        task = self._measurer.trainer.task(self.context, spec, data)
        is_installed = not self.is_users_model and "space" not in self.components.unnamed
        card = Card(
            space=self.components.sections["space"]["name"] if is_installed else None,
            space_options=self.space.options.model_dump(mode="json"),
            architecture=self.space.format(architecture),
            description=spec.description,
            network=self.context.size.model_dump(),
            native=self.context.native,
            shape=spec.input,
            classes=list(data.classes),
            mean=task.loader.mean,
            std=task.loader.std,
            source_range=data.source_range,
            pixel_rule=data.pixel_rule,
            credits=dict(spec.credits),
        )
        classifier = make_classifier(spec, card, self._store.load(trial))
        exact = decode_test_split(self.catalogue, data)
        examples = exact.images[exact.validation[:CHECKED_IMAGES]]
        for note in save_model(self.run.folder, classifier, card, examples):
            self.run.journal.write("note", text=note)
        network = classifier.network.to(self.device.place)

        def exact_logits(task: Task) -> Any:
            logits = infer(network, task.loader, exact.test)
            return settle_ties(logits, network, task.loader, exact.test)

        if exact is not data:
            scale = np.divide([card.mean, card.std], 255).tolist()
            task = replace(task, loader=BatchLoader(exact, task.loader.device, *scale))
        test = score_logits(within_memory(task, exact_logits), data, data.test)
        pairs = Counter(zip(data.labels[data.test].tolist(), test.guesses, strict=True))
        return {
            "test_score": test.score,
            "confusion": [[*pair, pairs[pair]] for pair in sorted(pairs)],
            "image_size": list(spec.input[:2]),
            "network": spec.description,
        }

    def finish(self, trial: int, verdict: Mapping[str, Any]) -> Result:
        result = self.run.finish(trial, **verdict)
        self._store.delete_trainings()
        return with_mapping(result, self.components.sections, self._choices)


def _watch_loading(deadline: float | None, show: OnProgress) -> OnProgress:
    """Shows the decoding's progress, and stops it early if it would use up the time."""
    first: list[tuple[float, int]] = []

    def on_progress(done: int, total: int) -> None:
        show(done, total)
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
