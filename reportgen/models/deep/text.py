"""A transformers text-classification pipeline: its probabilities, and where its attention went."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import torch

from reportgen.inputs.identifiers import PRIVATE
from reportgen.models.deep import pipelines
from reportgen.models.deep.network import Network, with_progress

# Texts. Larger batches are no faster on a CPU, and attention takes memory for each text.
BATCH = 32
# Tokens, for a model whose config states no limit: that of BERT and most of its kin.
DEFAULT_MAX_TOKENS = 512
# Tokens, for a model with no limit of its own. Attention over more would not fit in memory.
MAX_TOKENS = 8192


class TextClassifier(Network):
    reads_raw_text = True

    def __init__(self, pipeline: Any) -> None:
        super().__init__(pipeline.model)
        pipelines.configure(self, pipeline)
        config, self.tokenizer = pipeline.model.config, pipeline.tokenizer
        asked = {name: value for name, value in pipeline._preprocess_params.items() if value is not None}
        positions = getattr(config, "max_position_embeddings", None) or DEFAULT_MAX_TOKENS
        # RoBERTa keeps two of its positions for itself, and XLNet has no limit, which it writes as -1.
        if positions <= 0:
            positions = MAX_TOKENS
        elif positions % 8 == 2:
            positions -= 2
        self.limit = min(self.tokenizer.model_max_length, positions)
        length, padding = asked.pop("max_length", self.limit), asked.pop("padding", False)
        # As a tokenizer reads them: a length cuts texts, unless it is there for the padding.
        if asked.pop("truncation", not padding):
            self.limit = length
        self.pad_to = length if padding == "max_length" else None
        self.settings = asked | {"truncation": True, "max_length": self.limit}
        # A decoder finds a text's end by the pad token, and refuses a batch if it knows of none.
        self.batch = 1 if getattr(config, "pad_token_id", None) is None else BATCH

    def output(self, rows: list[str]) -> Any:
        """Each distinct text once. A batch holds texts of one length, as padding would change some models'
        outputs from those of the pipeline, which takes texts one by one."""
        distinct = sorted(set(rows))
        encoded = self.tokenizer(distinct, **self.settings)
        if self.pad_to:
            encoded = self.tokenizer.pad(encoded, padding="max_length", max_length=self.pad_to)
        by_length = defaultdict(list)
        for place, ids in enumerate(encoded["input_ids"]):
            by_length[len(ids)].append(place)
        batches: list[Sequence[int]] = [
            places[start : start + self.batch]
            for places in by_length.values()
            for start in range(0, len(places), self.batch)
        ]
        with self.evaluating():
            logits = [self._logits(encoded, batch) for batch in with_progress(batches)]
        done = {distinct[place]: number for number, place in enumerate(chain(*batches))}
        output = self.activated(logits)[[done[text] for text in rows]]
        # A lone output scores the label that the config names, if it names any.
        name = str(self.model.config.id2label[0])
        return pd.DataFrame(output, columns=[name]) if output.shape[1] == 1 and name != "LABEL_0" else output

    def _logits(self, encoded: Any, batch: Sequence[int]) -> torch.Tensor:
        inputs = {name: [values[place] for place in batch] for name, values in encoded.items()}
        # With every word removed, a tokenizer that adds no special tokens leaves nothing.
        if not inputs["input_ids"][0]:
            inputs = dict(self.tokenizer([self.tokenizer.eos_token or " "] * len(batch)))
        return self.model(
            **{name: torch.tensor(ids, device=self.device) for name, ids in inputs.items()}
        ).logits.cpu()

    def truncated(self, texts: list[str]) -> int:
        # No token is shorter than a byte, and a tokenizer adds at most a few of its own.
        long = [text for text in texts if len(text.encode()) > self.limit - 8]
        tokens = self.tokenizer(long, truncation=True, max_length=self.limit + 1)["input_ids"] if long else []
        return len([ids for ids in tokens if len(ids) > self.limit])

    def attention(self, text: str) -> list[tuple[str, float]]:
        """Abnar and Zuidema's rollout, from the token that the classifier reads, summed over each word's
        pieces."""
        if not self.tokenizer.is_fast or not text.strip():
            return []
        encoded = self.tokenizer([text], return_tensors="pt", return_offsets_mapping=True, **self.settings)
        spans, word_ids = encoded.pop("offset_mapping")[0].tolist(), encoded.word_ids()
        with self.evaluating(), self._showing_attention():
            layers = getattr(
                self.model(**encoded.to(self.device), output_attentions=True), "attentions", None
            )
        if not layers or layers[0].shape[-2:] != (len(spans), len(spans)):
            return []
        rolled = identity = np.eye(len(spans))
        for layer in layers:
            rolled = (layer[0].double().mean(0).cpu().numpy() + identity) / 2 @ rolled
        reads_last = not np.triu(rolled, 1).any() or getattr(self.model.config, "summary_type", "") == "last"
        secrets = [match.span() for match in PRIVATE.finditer(text)]

        words: dict[Any, tuple[int, int, float]] = {}
        for (start, end), word_id, weight in zip(
            spans, word_ids, rolled[-1 if reads_last else 0], strict=True
        ):
            if word_id is not None:
                word = next((secret for secret in secrets if start < secret[1] and secret[0] < end), word_id)
                first, _, total = words.get(word, (start, end, 0.0))
                words[word] = first, end, total + weight
        whole = sum(weight for _, _, weight in words.values())
        return [
            (text[start:end].strip(), float(weight / whole)) for word, (start, end, weight) in words.items()
        ]

    @contextmanager
    def _showing_attention(self) -> Iterator[None]:
        """The fast implementations never build the attention matrix."""
        before = self.model.config._attn_implementation
        self.model.set_attn_implementation("eager")
        try:
            yield
        finally:
            self.model.set_attn_implementation(before)
