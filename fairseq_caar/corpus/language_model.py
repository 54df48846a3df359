"""Sentence vectors from a frozen pretrained language model. Needs the `lm` extra."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from fairseq_caar.corpus.progress import progress
from fairseq_caar.corpus.signals import VectorSource
from fairseq_caar.corpus.text import TextSettings
from fairseq_caar.errors import InputError
from fairseq_caar.extras import require

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
STORED_TYPE = np.float16

_PROBE = "The lamp is broken, and it was 12 years old."
_PROBE_VALUES = 8
_BATCH_TOKENS = 2048
_MAX_TOKENS = 512

_Encoded = Mapping[str, list[list[int]]]  # a tokeniser's outputs, each with a row for each sentence


class LanguageModel:
    """A Hugging Face encoder, by name or folder. No code that comes with a model is run."""

    def __init__(self, name: str, device: str | None = None) -> None:
        transformers = require("transformers", "lm")
        import torch

        self.name = str(Path(name).resolve()) if Path(name).is_dir() else name
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, trust_remote_code=False
            )
            # A model's config could otherwise name an attention kernel to fetch and run.
            self.model = transformers.AutoModel.from_pretrained(
                name, trust_remote_code=False, attn_implementation="eager"
            )
        except (ImportError, OSError, ValueError) as error:
            raise InputError(
                f"cannot load the language model {name}; give a Hugging Face name or a folder "
                f"written by save_pretrained ({''.join(str(error).strip().splitlines()[:1])})"
            ) from error
        if self.model.config.is_encoder_decoder:
            self.model = self.model.get_encoder()
        self.model.to(device or ("cuda" if torch.cuda.is_available() else "cpu")).float().eval()
        positions = getattr(self.model.config, "max_position_embeddings", _MAX_TOKENS)
        self.max_tokens = min(self.tokenizer.model_max_length, positions, _MAX_TOKENS)

    @property
    def width(self) -> int:
        return self.model.config.hidden_size

    def source(self) -> VectorSource:
        """Its probe is computed in fp32, so that it is the same on every machine."""
        probe = self._mean_states(self._encode([_PROBE]), [0])[0, :_PROBE_VALUES]
        return VectorSource(self.name, self.width, [round(value, 4) for value in probe.tolist()])

    def features(self, sentences: Sequence[Sequence[str]], text: TextSettings) -> np.ndarray:
        """What a translation model is given for tokenised source sentences, [sentences, width].

        They are detokenised rather than read as they were written, so that the same words have the
        same vector, whichever way they came.
        """
        lines = list(map(text.source_codec().detokenize, sentences))
        distinct = {line: row for row, line in enumerate(dict.fromkeys(lines))}
        limit = np.finfo(STORED_TYPE).max
        vectors = self.sentence_vectors(list(distinct)).clip(-limit, limit).astype(STORED_TYPE)
        return vectors[[distinct[line] for line in lines]]

    def sentence_vectors(self, sentences: Sequence[str]) -> np.ndarray:
        """The mean top-layer state of each sentence's first `max_tokens`, [sentences, width]."""
        import torch

        from fairseq_caar.compute.precision import has_native_bf16

        vectors = np.zeros((len(sentences), self.width), dtype=np.float32)
        if not sentences:
            return vectors
        encoded, device = self._encode(sentences), self.model.device
        pairs = zip(sentences, encoded["input_ids"], strict=True)
        batches = _batches([len(ids) if sentence else 0 for sentence, ids in pairs])
        with torch.autocast(device.type, torch.bfloat16, enabled=has_native_bf16(device)):
            for rows in progress("embedding", "batches", batches):
                vectors[rows] = self._mean_states(encoded, rows)
        return vectors

    def _encode(self, sentences: Sequence[str]) -> _Encoded:
        return self.tokenizer(list(sentences), truncation=True, max_length=self.max_tokens)

    def _mean_states(self, encoded: _Encoded, rows: Sequence[int]) -> np.ndarray:
        import torch

        inputs = {
            name: torch.tensor([column[row] for row in rows], device=self.model.device)
            for name, column in encoded.items()
        }
        with torch.no_grad():  # in inference mode, autocast would cast the weights for each batch
            return self.model(**inputs).last_hidden_state.float().mean(1).cpu().numpy()


def _batches(lengths: Sequence[int]) -> list[list[int]]:
    """Rows of one length each, and none of length 0.

    Padding would change how bf16 rounds, and so make a vector depend on the rest of its batch.
    """
    by_length = defaultdict(list)
    for row, length in enumerate(lengths):
        if length:
            by_length[length].append(row)
    return [
        rows[start : start + _BATCH_TOKENS // length]
        for length, rows in by_length.items()
        for start in range(0, len(rows), _BATCH_TOKENS // length)
    ]
