"""A transformers text-classification pipeline: its probabilities, and where its attention went."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from reportgen.deep.network import Network, class_labels, in_batches
from reportgen.errors import InputError
from reportgen.inputs import privacy

BATCH = 32
UNSTATED_LIMIT = 512


class TextClassifier(Network):
    reads_raw_text = True

    def __init__(self, pipeline: Any) -> None:
        super().__init__(pipeline.model)
        config, self.tokenizer = pipeline.model.config, pipeline.tokenizer
        if config.num_labels < 2 or config.problem_type in ("multi_label_classification", "regression"):
            raise InputError(
                "The pipeline's model must choose one of several classes; this one scores each label apart."
            )
        self.classes_, self.gives_logits = class_labels(config), True
        positions = getattr(config, "max_position_embeddings", None) or UNSTATED_LIMIT
        # RoBERTa keeps two of its positions for itself.
        self.limit = min(self.tokenizer.model_max_length, positions - 2 * (positions % 8 == 2))

    def _encoded(self, texts: list[str], **more: Any) -> Any:
        return self.tokenizer(
            texts, truncation=True, max_length=self.limit, padding=len(texts) > 1, return_tensors="pt", **more
        )

    def predict_proba(self, texts: list[str]) -> np.ndarray:
        """Each distinct text once, and texts of a like length together, which saves most of the padding."""
        distinct = sorted(set(texts), key=lambda text: (len(text), text))
        size = 1 if self.tokenizer.pad_token is None else BATCH
        with self.evaluating():
            logits = [
                self.estimator_(**self._encoded(list(batch)).to(self.device)).logits.cpu()
                for batch in in_batches(distinct, size)
            ]
        place = {text: number for number, text in enumerate(distinct)}
        return self.probabilities(torch.cat(logits))[[place[text] for text in texts]]

    def truncated(self, texts: list[str]) -> int:
        # No token is shorter than a byte.
        long = [text for text in texts if len(text.encode()) > self.limit - 8]
        tokens = self.tokenizer(long, truncation=True, max_length=self.limit + 1)["input_ids"] if long else []
        return sum(len(ids) > self.limit for ids in tokens)

    def attention(self, text: str, private: re.Pattern[str]) -> list[tuple[str, float]]:
        """Abnar and Zuidema's rollout, from the token that the classifier reads, summed over each word's
        pieces."""
        if not self.tokenizer.is_fast:
            return []
        encoded = self._encoded([text], return_offsets_mapping=True)
        spans, owners = encoded.pop("offset_mapping")[0].tolist(), encoded.word_ids()
        with self.evaluating(), self._showing_attention():
            layers = getattr(
                self.estimator_(**encoded.to(self.device), output_attentions=True), "attentions", None
            )
        if not layers or layers[0].shape[-1] != len(spans):
            return []
        rolled = identity = np.eye(len(spans))
        for layer in layers:
            rolled = (layer[0].double().mean(0).cpu().numpy() + identity) / 2 @ rolled
        causal = not np.triu(rolled, 1).any()
        secrets = [match.span() for match in private.finditer(text)]

        words: dict[Any, tuple[int, int, float]] = {}
        for (start, end), owner, weight in zip(spans, owners, rolled[-1 if causal else 0], strict=True):
            if owner is not None:
                word = next((secret for secret in secrets if start < secret[1] and secret[0] < end), owner)
                first, _, total = words.get(word, (start, end, 0.0))
                words[word] = first, end, total + weight
        whole = sum(weight for _, _, weight in words.values())
        return [
            (privacy.MASK if word in secrets else text[start:end].strip(), float(weight / whole))
            for word, (start, end, weight) in words.items()
        ]

    @contextmanager
    def _showing_attention(self) -> Iterator[None]:
        """The fast implementations never build the attention matrix."""
        before = self.estimator_.config._attn_implementation
        self.estimator_.set_attn_implementation("eager")
        try:
            yield
        finally:
            self.estimator_.set_attn_implementation(before)
