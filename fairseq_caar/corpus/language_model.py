"""Sentence vectors from a frozen pretrained language model. Needs the `lm` extra."""

from collections.abc import Sequence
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
_BATCH_SIZE = 32
_MAX_TOKENS = 512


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
        if self.tokenizer.pad_token is None:
            self.tokenizer.pad_token = self.tokenizer.eos_token
        self.tokenizer.padding_side = "right"
        self.model.to(device or ("cuda" if torch.cuda.is_available() else "cpu")).float().eval()
        positions = getattr(self.model.config, "max_position_embeddings", _MAX_TOKENS)
        self.max_tokens = min(self.tokenizer.model_max_length, positions, _MAX_TOKENS)

    @property
    def width(self) -> int:
        return self.model.config.hidden_size

    def source(self) -> VectorSource:
        probe = self.sentence_vectors([_PROBE])[0, :_PROBE_VALUES]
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

        vectors = np.zeros((len(sentences), self.width), dtype=np.float32)
        order = np.argsort([len(sentence) for sentence in sentences])  # little padding
        order = order[sentences.count("") :]  # some tokenisers make no token of these
        starts = range(0, len(order), _BATCH_SIZE)
        for start in progress("embedding", "batches", starts):
            rows = order[start : start + _BATCH_SIZE]
            batch = self.tokenizer(
                [sentences[row] for row in rows],
                padding=True,
                truncation=True,
                max_length=self.max_tokens,
                return_tensors="pt",
            ).to(self.model.device)
            with torch.inference_mode():
                states = self.model(**batch).last_hidden_state.float()
            mask = batch["attention_mask"].unsqueeze(-1)
            vectors[rows] = ((states * mask).sum(1) / mask.sum(1).clamp(min=1)).cpu().numpy()
        return vectors
