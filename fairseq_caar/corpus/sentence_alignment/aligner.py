"""Align in passes: each one fits the cues to the beads that the last one found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from tqdm import tqdm

from fairseq_caar.corpus.progress import progress
from fairseq_caar.corpus.sentence_alignment.band import search_band
from fairseq_caar.corpus.sentence_alignment.cues import (
    Cue,
    EmbeddingCue,
    LengthCue,
    ParagraphCue,
    ShapeCue,
)
from fairseq_caar.corpus.sentence_alignment.lattice import LONGEST, SHAPES, Bead, Row, likely_beads
from fairseq_caar.corpus.sentence_alignment.lexicon import LexiconCue

Paragraphs = Sequence[Sequence[str]]
Embed = Callable[[Sequence[str]], np.ndarray]

_PASSES = 3
_BLOCK = 64  # rows that are scored at once


@dataclass(frozen=True)
class Aligner:
    """Lengths and paragraph breaks always count; words and sentence vectors can join them."""

    words: bool = True
    embed: Embed | None = None

    def align(self, documents: Sequence[tuple[Paragraphs, Paragraphs]]) -> list[list[Bead]]:
        """The likely beads of each document, its sentences being numbered from 0 on each side."""
        sides = [[_flat(document[side]) for document in documents] for side in (0, 1)]
        source, target = map(_flat, sides)
        if not source or not target:
            return [[] for _ in documents]
        starts = (
            [i == 0 for document in documents for p in document[side] for i in range(len(p))]
            for side in (0, 1)
        )
        cues: list[Cue] = [ShapeCue(), LengthCue(source, target), ParagraphCue(*starts)]
        if self.words:
            cues.append(LexiconCue(source, target))
        if self.embed:
            cues.append(EmbeddingCue(self.embed(source), self.embed(target)))

        bands = [search_band(*document) for document in zip(*sides, strict=True)]
        offsets = list(zip(*(accumulate(map(len, s), initial=0) for s in sides), strict=True))[:-1]
        found: list[list[Bead]] = [[] for _ in documents]
        total = _PASSES * (len(source) + len(documents))
        with progress("aligning", "lines", total=total) as bar:
            for _ in range(_PASSES):
                if beads := _through_corpus(found, offsets):
                    for cue in cues:
                        cue.fit(beads)
                found = [
                    likely_beads(_score(cues, offset, band, bar))
                    for offset, band in zip(offsets, bands, strict=True)
                ]
        return found


def _score(
    cues: Sequence[Cue],
    offset: tuple[int, int],
    band: tuple[np.ndarray, np.ndarray],
    bar: tqdm,
) -> list[Row]:
    first, last = band
    n, m = len(first) - 1, int(last[-1])
    rows = []
    for top in range(0, n + 1, _BLOCK):
        bottom = min(top + _BLOCK, n + 1)
        left = int(first[top])
        height, width = min(bottom + LONGEST, n) - top, min(last[bottom - 1] + LONGEST, m) - left
        block = np.full((len(SHAPES), height + 1, width + 1), -np.inf, np.float32)
        if height and width:
            source = slice(offset[0] + top, offset[0] + top + height)
            target = slice(offset[1] + left, offset[1] + left + width)
            # A bead that runs past the document's end reaches no node, whatever its score.
            block[:, :-1, :-1] = sum(cue.scores(source, target) for cue in cues)
        for i in range(top, bottom):
            weights = block[:, i - top, first[i] - left : last[i] + 1 - left]
            rows.append(Row(int(first[i]), weights.copy()))
        bar.update(bottom - top)
    return rows


def _through_corpus(found: list[list[Bead]], offsets: list[tuple[int, int]]) -> list[Bead]:
    return [
        Bead(range(s.start + i, s.stop + i), range(t.start + j, t.stop + j))
        for beads, (i, j) in zip(found, offsets, strict=True)
        for s, t, *_ in beads
    ]


def _flat(groups: Paragraphs) -> list[str]:
    return [sentence for group in groups for sentence in group]
