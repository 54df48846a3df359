"""Marked examples as a dataset: each is a short document, with a flag on every subword."""

import logging
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq.data import Dictionary
from torch import Tensor

from fairseq_caar.corpus.bpe import CONTINUATION
from fairseq_caar.corpus.mark_tags import MarkedText
from fairseq_caar.corpus.marks import MarkedSet, read_marks
from fairseq_caar.corpus.text import TextCodec, TextSettings
from fairseq_caar.data.batch import UNSCORED, cut_by_budget
from fairseq_caar.data.documents import DocumentDataset
from fairseq_caar.errors import InputError
from fairseq_caar.modules.ragged import spans, starts

logger = logging.getLogger(__name__)

# Annotations: for each token, the sum of the flags that it has.
SOURCE_FLAGS, TARGET_FLAGS = "source flags", "target flags"
AMBIGUOUS, SUPPORTING = 1, 2


def flag_subwords(marked: MarkedText, codec: TextCodec) -> tuple[list[str], np.ndarray]:
    """The subwords of the text, and the flags of the spans that each overlaps."""
    subwords = codec.encode(marked.text)
    sizes = (len(subword.removesuffix(CONTINUATION)) for subword in subwords)
    bounds = np.array(list(accumulate(sizes, initial=0)))

    def size(text: str) -> int:  # escaping and normalising change the number of characters
        return len("".join(codec.tokenize(text)))

    flags = np.zeros(len(subwords), np.int64)
    for flag, places in ((AMBIGUOUS, marked.pronouns), (SUPPORTING, marked.marks)):
        for start, end in places:
            # A hyphen at a cut is tokenised otherwise, so measure the parts that hold the span.
            first, last = bounds[-1] - size(marked.text[start:]), size(marked.text[:end])
            flags[(bounds[1:] > first) & (bounds[:-1] < last)] |= flag
    return subwords, flags


def _encode(marked: MarkedText, codec: TextCodec, dictionary: Dictionary) -> tuple[Tensor, Tensor]:
    subwords, flags = flag_subwords(marked, codec)
    ids = [*map(dictionary.index, subwords), dictionary.eos()]
    return torch.tensor(ids), torch.from_numpy(np.append(flags, 0))


def _as_context(sentence: MarkedText) -> MarkedText:
    return sentence._replace(pronouns=())


class MarkedDataset(DocumentDataset):
    """Only an example's last sentence is scored; the others are there as its context.

    Args:
        context_size: sentences further back are left out.
        max_positions: examples with a longer source or target sentence are left out.

    Attributes:
        lines: each example's line in its file.
        counts: how many sentences each example has.
    """

    def __init__(
        self,
        marked: MarkedSet,
        text: TextSettings,
        dictionaries: tuple[Dictionary, Dictionary],
        context_size: int,
        max_positions: tuple[int, int],
    ) -> None:
        logger.log(logging.WARNING if marked.malformed else logging.INFO, marked.report())
        codecs = text.source_codec(), text.target_codec()
        sides: tuple[list[tuple[Tensor, Tensor]], ...] = [], []
        lines, counts = [], []
        for example in marked.examples:
            texts = (
                [*map(_as_context, example.source_context), example.source],
                [*map(_as_context, example.target_context), example.target],
            )
            encoded = [
                [_encode(sentence, codec, dictionary) for sentence in side[-context_size - 1 :]]
                for side, codec, dictionary in zip(texts, codecs, dictionaries, strict=True)
            ]
            longest = [max(len(ids) for ids, _ in side) for side in encoded]
            if np.all(np.less_equal(longest, max_positions)):
                for kept, side in zip(sides, encoded, strict=True):
                    kept += side
                lines.append(example.line)
                counts.append(len(encoded[0]))
        _report_long(marked, lines, max_positions)
        self.lines, self.counts = np.array(lines), np.array(counts)
        (source, source_flags), (target, target_flags) = (zip(*side, strict=True) for side in sides)
        unscored = torch.ones(len(source), 1, dtype=torch.long)
        unscored[self.counts.cumsum() - 1] = 0
        super().__init__(
            marked.name,
            source,
            np.array([len(ids) for ids in source]),
            starts(self.counts),
            target,
            np.array([len(ids) for ids in target]),
            {SOURCE_FLAGS: source_flags, TARGET_FLAGS: target_flags, UNSCORED: unscored},
        )

    def batches(
        self, examples: np.ndarray, max_tokens: float, max_sentences: int | None = None
    ) -> list[np.ndarray]:
        """The sentences of these examples, in batches that cut no example."""
        counts = self.counts[examples]
        indices = spans(starts(self.counts)[examples], counts)
        bounds = cut_by_budget(
            self.sizes[indices], max_tokens, max_sentences, self.begins_document[indices]
        )
        return np.split(indices, bounds[1:-1])

    def collater(self, samples: list[int]) -> dict[str, Any]:
        """The sizes that the loss is divided by count the scored sentences only."""
        ids = np.array(samples)
        scored = ids[np.append(self.begins_document[ids[1:]], True)]
        sizes = {"nsentences": len(scored), "ntokens": int(self.target_sizes[scored].sum())}
        return super().collater(samples) | sizes


def load_marked(path: Path | str, task: Any, model: Any) -> MarkedDataset:
    """A marked set as this model of this task reads it."""
    text = task.vocabulary.text
    if text is None:
        raise InputError(
            f"marks are made on raw text, but {task.cfg.data} has no BPE codes to split it with; "
            "put them in that folder as `bpecodes`, or make the data with `caar prepare`"
        )
    dataset = MarkedDataset(
        read_marks(path, text.source_lang, text.target_lang),
        text,
        (task.source_dictionary, task.target_dictionary),
        model.context_size,
        model.max_positions(),
    )
    if model.reads_paragraphs:
        dataset.keep_paragraphs(None)
    if task.signals.kinds:  # worked out once, since that runs a tagger or a language model
        annotated = task.annotate(dataset.batch(np.arange(len(dataset))))
        dataset.annotations |= {name: own.split() for name, own in annotated.annotations.items()}
    return dataset


def _report_long(marked: MarkedSet, kept: Sequence[int], limits: tuple[int, int]) -> None:
    left_out = sorted({example.line for example in marked.examples} - set(kept))
    if not left_out:
        return
    problem = (
        f"{marked.name}: {len(left_out):,} rows, the first at line {left_out[0]}, have a sentence "
        f"over the limits of {limits[0]} source and {limits[1]} target tokens"
    )
    if not kept:
        raise InputError(f"{problem}, which leaves none; split their sentences")
    logger.warning(f"{problem}; skipping them")
