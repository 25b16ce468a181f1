"""A Hugging Face sequence classifier with its tokenizer, on the best device at hand."""

import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialfocus.runtime.errors import InputError, import_extra
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.threads import thread_count

_URL = re.compile(r"(?:https?://|\bwww\.)\S+")
# No token is anywhere near this long, so the rest of a longer text would be cut off anyway.
_CHARACTERS_PER_TOKEN = 64
# torch spreads one batch over the cores itself, and tokenizers cannot be shared between threads.
_ONE_AT_A_TIME = threading.Lock()


def preprocess(text: str) -> str:
    """A text as the classifier is shown it.

    >>> preprocess("Go  SOX https://t.co/x")
    'go sox HTTPURL'
    """
    return " ".join(_URL.sub("HTTPURL", text.lower()).split())


def libraries() -> tuple[Any, Any]:
    """torch and transformers, or a message on how to install them."""
    purpose = "the transformer method"
    torch, transformers = (
        import_extra(m, "transformer", purpose) for m in ("torch", "transformers")
    )
    return torch, transformers


@dataclass(frozen=True)
class Encoder:
    network: Any
    tokenizer: Any
    max_tokens: int

    @classmethod
    def open(cls, source: StrPath, max_tokens: int, labels: Sequence[str] | None = None) -> Encoder:
        """By folder or name. With `labels`, its classifier is made anew unless it knows them."""
        torch, transformers = libraries()
        torch.set_num_threads(thread_count())
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
            is_new = labels is not None and not set(labels) <= set(config.id2label.values())
            if labels is not None and is_new:
                config.id2label = dict(enumerate(labels))
                config.label2id = {label: number for number, label in enumerate(labels)}
                config.problem_type = "single_label_classification" if len(labels) > 1 else None
            network, report = transformers.AutoModelForSequenceClassification.from_pretrained(
                source,
                config=config,
                dtype=torch.float32,
                ignore_mismatched_sizes=labels is not None,
                output_loading_info=True,
                trust_remote_code=False,
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        except Exception as error:  # the libraries raise many kinds, for a bad name or a bad file
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"cannot open {source} as a file, a folder or a Hugging Face model: {reason}"
            ) from error
        if labels is None and report["missing_keys"]:
            raise InputError(
                f"{source} is not a trained classifier: fine-tune it with "
                f"geoloc train --method transformer --encoder {source}"
            )
        if is_new:
            _forget_head(network)
        if tokenizer.pad_token is None:
            raise InputError(f"{source} has no padding token: use an encoder such as BERT or XLM-R")
        # RoBERTa keeps two of its positions for itself.
        positions = getattr(config, "max_position_embeddings", max_tokens + 2) - 2
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        return cls(network.to(device).eval(), tokenizer, min(max_tokens, positions))

    @property
    def labels(self) -> list[str]:
        names = self.network.config.id2label
        return [str(names[number]) for number in range(len(names))]

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        """Texts by labels."""
        torch, _ = libraries()
        torch.set_num_threads(thread_count())
        logits = np.empty((len(texts), len(self.labels)), np.float32)
        with _ONE_AT_A_TIME, torch.no_grad(), self.precision():
            self.network.eval()
            for rows, inputs in self.batches(texts):
                logits[rows] = self.network(**inputs).logits.float().cpu().numpy()
        return logits

    def batches(self, texts: Sequence[str]) -> Iterator[tuple[np.ndarray, Any]]:
        """Texts of like length, each lot padded only to its longest, and which texts they are."""
        if not len(texts):
            return
        cleaned = [preprocess(text[: self.max_tokens * _CHARACTERS_PER_TOKEN]) for text in texts]
        encoded = self.tokenizer(cleaned, truncation=True, max_length=self.max_tokens)
        lengths = np.array(list(map(len, encoded["input_ids"])))
        # Padding costs a CPU as much as text does, while a GPU wants large lots.
        room = 512 if self.network.device.type == "cpu" else 16_384
        order = np.argsort(-lengths, kind="stable")
        while len(order):
            rows, order = np.split(order, [max(room // max(lengths[order[0]], 1), 1)])
            lot = {name: [values[row] for row in rows] for name, values in encoded.items()}
            yield rows, self.tokenizer.pad(lot, return_tensors="pt").to(self.network.device)

    def precision(self) -> Any:
        """A context in which the network computes in bfloat16, if the device has it."""
        torch, _ = libraries()
        kind = self.network.device.type
        if kind == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = kind == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
        return torch.autocast(kind if native else "cpu", torch.bfloat16, enabled=native)


def _forget_head(network: Any) -> None:
    """A head for as many other labels has the right shape, and so would have been loaded."""
    torch, _ = libraries()
    body = set(network.base_model.modules())
    for layer in network.modules():
        if layer not in body and isinstance(layer, torch.nn.Linear):
            torch.nn.init.normal_(
                layer.weight, std=getattr(network.config, "initializer_range", 0.02)
            )
            if layer.bias is not None:
                torch.nn.init.zeros_(layer.bias)
