"""The estimators: an encoder fine-tuned here, and a classifier that someone else trained."""

import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import pyarrow as pa

from geoloc.answers.answers import Answers
from geoloc.answers.calibration import best_sharpness, softmax
from geoloc.answers.checks import Check
from geoloc.answers.sites import gather_sites
from geoloc.base import Geolocator
from geoloc.threads import own_threads
from geoloc.training.examples import Examples, Folds, text_blocks
from geoloc.training.given import as_texts
from geoloc.training.regions import unplaced_regions
from geoloc.transformer.encoder import Encoder, libraries
from geoloc.transformer.tuning import FineTuning, Recipe
from spatialfocus.runtime.container import Container
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath, check_folder, private_folder
from spatialfocus.text.words import Texts

OWN_FILE = "geolocator.arrow"
_MOST_SITES = 4096


class TransformerGeolocator(Geolocator):
    """Fine-tunes a Hugging Face encoder to tell regions apart. The defaults are a published recipe.

    encoder : a model's name or folder. A classifier that already has the regions as its labels
        keeps them, so with `epochs=0` it only gains positions and calibration.
    freeze_embeddings : leave the table of tokens as it is, which saves most of the memory.
    checkpoint : a file to keep the state of training in, and to resume from.
    """

    method = "transformer"
    held_out_share = 0.1
    most_held_out = 20_000
    wanted_held_out = 1

    def __init__(
        self,
        *,
        encoder: StrPath = "FacebookAI/xlm-roberta-base",
        max_tokens: int = 256,
        epochs: int = 3,
        batch_size: int = 32,
        learning_rate: float = 2e-5,
        freeze_embeddings: bool = False,
        checkpoint: StrPath | None = None,
        seed: int = 42,
        threads: int | None = None,
    ) -> None:
        self.encoder = encoder
        self.max_tokens = max_tokens
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.freeze_embeddings = freeze_embeddings
        self.checkpoint = checkpoint
        self.seed = seed
        self.threads = threads

    def predict_proba(self, texts: Texts) -> np.ndarray:
        texts = as_texts(texts)
        with own_threads(self.threads):
            logits = [
                self.encoder_.logits(texts[rows].tolist()) for rows in text_blocks(texts, 4096)
            ]
        return softmax(np.concatenate(logits)[:, self._columns()] * self.sharpness_)

    def plan_to_save(self, path: StrPath) -> None:
        libraries()
        _check_folder(Path(path))
        self.checkpoint = self.checkpoint or f"{Path(path).resolve()}.checkpoint"

    def save(self, path: StrPath) -> None:
        """Write a folder that `transformers.pipeline` can open too, and remove the checkpoint."""
        folder = Path(path)
        _check_folder(folder)
        with private_folder(folder.resolve().parent) as scratch:
            draft = Path(scratch, "model")
            self.encoder_.network.save_pretrained(draft)
            self.encoder_.tokenizer.model_max_length = self.encoder_.max_tokens
            self.encoder_.tokenizer.save_pretrained(draft)
            container = self._container()
            container.settings["files"] = {
                file.name: _checksum(file) for file in sorted(draft.iterdir())
            }
            container.save(draft / OWN_FILE)
            if folder.exists():  # whatever else the user keeps there stays
                for file in draft.iterdir():
                    file.replace(folder / file.name)
            else:
                draft.replace(folder)
        if self.checkpoint:
            Path(self.checkpoint).unlink(missing_ok=True)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Open a folder from `save`, or any sequence classifier by folder or name."""
        if not Path(path, OWN_FILE).exists():
            if Path(path).is_dir() and not Path(path, "config.json").exists():
                raise InputError(f"{path} is a folder with no model in it")
            return ForeignClassifier.open(path)  # type: ignore[return-value]
        container = Container.load(Path(path, OWN_FILE), {cls.kind(): cls.format_version})
        for name, checksum in container.settings.get("files", {}).items():
            if not Path(path, name).is_file() or _checksum(Path(path, name)) != checksum:
                raise InputError(f"{Path(path, name)} is missing or damaged: make or copy it again")
        model = cls.from_container(container)
        model.encoder_ = Encoder.open(path, model.max_tokens)
        return model

    def _fit(self, examples: Examples, folds: Folds) -> list[Check]:
        learned, held_out = examples.take(folds.others(0)), examples.take(folds.rows(0))
        if self.epochs < 0 or self.batch_size < 1 or self.max_tokens < 4 or self.learning_rate <= 0:
            raise InputError("epochs, batch_size, max_tokens and learning_rate must be positive")
        libraries()[0].manual_seed(self.seed)
        names = self.regions_.labels
        self.encoder_ = Encoder.open(self.encoder, self.max_tokens, names if self.epochs else None)
        if lacking := set(names) - set(self.encoder_.labels):
            raise InputError(f"{self.encoder} has no label {min(lacking)!r}: check --regions")
        if self.epochs:
            recipe = Recipe(
                self.epochs, self.batch_size, self.learning_rate, self.freeze_embeddings, self.seed
            )
            checkpoint = Path(self.checkpoint) if self.checkpoint else None
            tuning = FineTuning(self.encoder_, recipe, self._columns(), checkpoint)
            logits = tuning.run(learned, held_out)
        else:
            logits = self.encoder_.logits(held_out.texts.tolist())[:, self._columns()]
        self.sharpness_ = best_sharpness(logits, held_out.region)
        self._place_sites(examples)
        return [Check(self, held_out)] * len(folds)

    def _place_sites(self, examples: Examples) -> None:
        """Within a region, texts are taken to lie where its examples do."""
        self.sites_, site = gather_sites(examples.lat, examples.lon, examples.region, _MOST_SITES)
        shares = np.bincount(site) / np.bincount(examples.region)[self.sites_.region]
        self.prior_ = shares.astype(np.float32)

    def _columns(self) -> np.ndarray:
        places = {label: number for number, label in enumerate(self.encoder_.labels)}
        return np.array([places[name] for name in self.regions_.labels])

    def _posterior(self, texts: pa.Array) -> np.ndarray:
        return self.predict_proba(texts).take(self.sites_.region, axis=1) * self.prior_

    def _arrays(self) -> dict[str, Any]:
        return {"prior": self.prior_, "sharpness": np.array([self.sharpness_])}

    def _restore(self, arrays: Mapping[str, Any]) -> None:
        self.prior_, self.sharpness_ = arrays["prior"], float(arrays["sharpness"][0])

    def _container(self) -> Container:
        container = super()._container()
        container.settings["settings"] |= {"encoder": os.fspath(self.encoder), "checkpoint": None}
        return container


class ForeignClassifier(TransformerGeolocator):
    """A classifier from elsewhere. Its labels are the regions, but it knows no positions."""

    @classmethod
    def open(cls, source: StrPath) -> Self:
        model = cls(encoder=source, epochs=0)
        model.encoder_, model.sharpness_ = Encoder.open(source, model.max_tokens), 1.0
        names = np.array(model.encoder_.labels, object)
        model.regions_ = unplaced_regions(names, np.empty(0))
        return model

    def locate(self, texts: Texts, coverage: float = 0.9) -> Answers:
        return Answers.unplaced(self.predict_proba(texts))

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            f"{self.encoder} knows no positions: give it some with geoloc train INPUT "
            f"--method transformer --encoder {self.encoder} --epochs 0 -m MODEL"
        )

    map_posteriors = require_positions = save = _refuse


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 24):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _check_folder(folder: Path) -> None:
    check_folder(folder)
    taken = any(folder.iterdir()) if folder.is_dir() else folder.exists()
    if taken and not (folder / OWN_FILE).exists():
        raise InputError(f"{folder} exists and is no model of ours: choose another name")
