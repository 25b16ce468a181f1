"""Fine-tuning, which can be interrupted and goes on to the very same result."""

import hashlib
import json
import math
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
lazy from safetensors import SafetensorError, safe_open
lazy from safetensors.torch import save_file

from geoloc.scoring.bootstrap import Draws
from geoloc.scoring.metrics import Verdicts
from geoloc.training.examples import Examples
from geoloc.transformer.encoder import Encoder, libraries
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import atomic_path
from spatialfocus.runtime.progress import note, progress_bar
from spatialfocus.text.hashes import hash_strings

CHECKPOINT_SECONDS = 600


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch_size: int
    learning_rate: float
    freeze_embeddings: bool
    seed: int
    weight_decay: float = 0.01
    warm_up: float = 0.1
    clip_norm: float = 1.0

    def rate(self, step: int, steps: int) -> float:
        """Up in a straight line during the warm-up, then down to 0."""
        rising = math.ceil(self.warm_up * steps)
        share = (step + 1) / rising if step < rising else (steps - step) / (steps - rising)
        return self.learning_rate * share


class FineTuning:
    """`columns` has each region's place among the encoder's labels."""

    def __init__(
        self, encoder: Encoder, recipe: Recipe, columns: np.ndarray, checkpoint: Path | None
    ) -> None:
        self._torch = libraries()[0]
        self._encoder, self._recipe = encoder, recipe
        self._columns, self._checkpoint = columns, checkpoint
        encoder.network.get_input_embeddings().requires_grad_(not recipe.freeze_embeddings)
        self._weights = {n: w for n, w in encoder.network.named_parameters() if w.requires_grad}
        matrices = [weight for weight in self._weights.values() if weight.ndim > 1]
        vectors = [weight for weight in self._weights.values() if weight.ndim <= 1]
        groups = [{"params": matrices}, {"params": vectors, "weight_decay": 0.0}]
        self._optimiser = self._torch.optim.AdamW(
            groups, weight_decay=recipe.weight_decay, fused=True
        )
        self._step, self._best_f1 = 0, -1.0
        self._best: dict[str, Any] = {}

    def run(self, examples: Examples, held_out: Examples) -> np.ndarray:
        """Leave the network at its best epoch, and return that epoch's held-out logits."""
        recipe, job = self._recipe, self._fingerprint(examples)
        per_epoch = math.ceil(len(examples) / recipe.batch_size)
        steps = recipe.epochs * per_epoch
        self._resume(job, steps)
        saved_at = time.monotonic()
        with progress_bar("fine-tuning", steps, " steps") as bar:
            bar.update(self._step)
            for epoch in range(self._step // per_epoch, recipe.epochs):
                order = np.random.default_rng([recipe.seed, epoch]).permutation(len(examples))
                for batch in range(self._step % per_epoch, per_epoch):
                    rows = order[batch * recipe.batch_size :][: recipe.batch_size]
                    self._learn(examples.take(rows), recipe.rate(self._step, steps))
                    if ended := batch == per_epoch - 1:
                        self._review(held_out, epoch)
                    if ended or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                        self._save(job)
                        saved_at = time.monotonic()
                    bar.update()
        logits = self._best.pop("logits").numpy()
        self._encoder.network.load_state_dict(self._best, strict=False)
        self._optimiser.zero_grad()
        return logits

    def _learn(self, batch: Examples, rate: float) -> None:
        torch, network = self._torch, self._encoder.network.train()
        torch.manual_seed(self._recipe.seed + self._step)  # so no random state needs saving
        self._optimiser.zero_grad()
        for rows, inputs in self._encoder.batches(batch.texts.tolist()):
            targets = torch.as_tensor(self._columns[batch.region[rows]], device=network.device)
            with self._encoder.precision():
                logits = network(**inputs).logits
            loss = torch.nn.functional.cross_entropy(logits.float(), targets, reduction="sum")
            (loss / len(batch)).backward()
        torch.nn.utils.clip_grad_norm_(self._weights.values(), self._recipe.clip_norm)
        for group in self._optimiser.param_groups:
            group["lr"] = rate
        self._optimiser.step()
        self._step += 1

    def _review(self, held_out: Examples, epoch: int) -> None:
        """Keep this epoch's weights if they are the best so far."""
        logits, f1 = self._encoder.logits(held_out.texts.tolist())[:, self._columns], 0.0
        if len(held_out):
            verdicts = Verdicts.judge(logits, held_out.region)
            [f1] = verdicts.summary(Draws.none(len(held_out)))["macro_f1"]
            note(f"Epoch {epoch + 1}: macro F1 {f1:.2f} on {len(held_out):,} held-out texts.")
        if f1 >= self._best_f1:
            self._best_f1 = float(f1)
            self._best = {n: w.detach().to("cpu", copy=True) for n, w in self._weights.items()}
            self._best["logits"] = self._torch.from_numpy(np.ascontiguousarray(logits))

    def _fingerprint(self, examples: Examples) -> str:
        encoder = self._encoder
        settings = [asdict(self._recipe), encoder.network.name_or_path, encoder.max_tokens]
        digest = hashlib.sha256(json.dumps([settings, encoder.labels], default=str).encode())
        digest.update(hash_strings(examples.texts).tobytes() + examples.region.tobytes())
        return digest.hexdigest()

    def _save(self, job: str) -> None:
        if self._checkpoint is None:
            return
        tensors = {f"best/{name}": tensor for name, tensor in self._best.items()}
        for name, weight in self._weights.items():
            tensors[f"now/{name}"] = weight.detach()
            tensors |= {f"{k}/{name}": v for k, v in self._optimiser.state.get(weight, {}).items()}
        facts = {"job": job, "step": str(self._step), "best_f1": repr(self._best_f1)}
        with atomic_path(self._checkpoint) as draft:
            save_file(tensors, draft, facts)

    def _resume(self, job: str, steps: int) -> None:
        if self._checkpoint is None or not self._checkpoint.exists():
            return
        try:
            file = safe_open(self._checkpoint, "pt")
        except SafetensorError as error:
            raise InputError(f"{self._checkpoint} is damaged: delete it to start again") from error
        with file:
            facts = file.metadata() or {}
            if facts.get("job") != job:
                raise InputError(
                    f"{self._checkpoint} is from training with other texts or settings: "
                    "run that again to finish it, or delete the file"
                )
            for key in file.keys():  # noqa: SIM118
                (role, _, name), tensor = key.partition("/"), file.get_tensor(key).clone()
                if role == "best":
                    self._best[name] = tensor
                elif role == "now":
                    self._weights[name].data.copy_(tensor)
                else:
                    weight = self._weights[name]
                    self._optimiser.state[weight][role] = tensor.to(weight.device)
        self._step, self._best_f1 = int(facts["step"]), float(facts["best_f1"])
        note(f"Resuming from {self._checkpoint} at step {self._step:,} of {steps:,}.")
