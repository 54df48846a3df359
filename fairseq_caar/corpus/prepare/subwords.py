"""Codes, dictionaries, and the subword ids of each distinct word."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, count

import numpy as np

from fairseq_caar.corpus.bpe import SPECIAL_SYMBOLS, Segmenter, load_fastbpe
from fairseq_caar.corpus.bpe_learning import learn_codes
from fairseq_caar.corpus.prepare.blocks import BlockStore
from fairseq_caar.corpus.prepare.config import PrepareConfig
from fairseq_caar.corpus.prepare.parallel import batched, ordered_map
from fairseq_caar.corpus.prepare.ragged import Numbering, Ragged
from fairseq_caar.corpus.progress import progress
from fairseq_caar.corpus.text import TextSettings

EOS = SPECIAL_SYMBOLS.index("</s>")
UNKNOWN = SPECIAL_SYMBOLS.index("<unk>")
_DICTIONARY_MULTIPLE = 8  # fairseq-preprocess pads to it, for tensor cores


@dataclass(frozen=True)
class Lexicon:
    """One side's dictionary as symbols and training counts, and a row of its ids for each word."""

    entries: list[tuple[str, int]]
    word_ids: Ragged


def build_lexicons(config: PrepareConfig, store: BlockStore) -> tuple[TextSettings, list[Lexicon]]:
    """The text settings with their codes, and the source and the target lexicon."""
    words = list(store.words)
    counts, occurs = store.count_words()
    text = _with_codes(config, words, counts)
    subwords = Numbering()
    if text.source_codes == text.target_codes:
        spellings = [_spell(config, text.source_codes, words, occurs[0] | occurs[1], subwords)] * 2
    else:
        spellings = [
            _spell(config, codes, words, occurs[side], subwords)
            for side, codes in enumerate((text.source_codes, text.target_codes))
        ]
    totals = [
        np.bincount(spelling.values, np.repeat(side, spelling.lengths), len(subwords))
        for spelling, side in zip(spellings, counts, strict=True)
    ]
    if config.joint_vocabulary:
        totals = [totals[0] + totals[1]] * 2
    lexicons = []
    for side, spelling in enumerate(spellings):
        frequency = dict(zip(subwords, totals[side].astype(np.int64).tolist(), strict=True))
        symbols = config.symbols[side] if config.symbols else _rank_symbols(frequency)
        index = dict(zip(symbols, count(len(SPECIAL_SYMBOLS))))
        ids = np.array([index.get(subword, UNKNOWN) for subword in subwords], np.int32)
        entries = [(symbol, frequency.get(symbol, 0)) for symbol in symbols]
        lexicons.append(Lexicon(entries, spelling.lookup(ids)))
    return text, lexicons


def _with_codes(config: PrepareConfig, words: list[str], counts: np.ndarray) -> TextSettings:
    if config.text.source_codes or config.symbols or not config.bpe_merges:
        return config.text
    codes = [
        learn_codes(compress(zip(words, side.tolist(), strict=True), side), config.bpe_merges)
        for side in ([counts.sum(axis=0)] if config.joint_vocabulary else counts)
    ]
    return dataclasses.replace(config.text, source_codes=codes[0], target_codes=codes[-1])


def _spell(
    config: PrepareConfig, codes: str, words: list[str], wanted: np.ndarray, subwords: Numbering
) -> Ragged:
    """A row of subword numbers for each word, empty unless it is wanted."""
    chosen = list(compress(words, wanted))
    batches: Iterable[list[list[str]]]
    if codes and config.bpe_tool == "fastbpe" and (fastbpe := load_fastbpe(codes)):
        batches = map(fastbpe, batched(chosen))
    else:
        batches = ordered_map(partial(_segment, codes), batched(chosen), config.workers)
    batches = progress("splitting words", "batches", batches)
    spelled = Ragged.join([subwords.rows([]), *map(subwords.rows, batches)])
    lengths = np.zeros(len(words), np.int64)
    lengths[wanted] = spelled.lengths
    return Ragged(spelled.values, lengths)


def _segment(codes: str, words: Sequence[str]) -> list[list[str]]:
    return list(map(Segmenter(codes).segment, words))


def _rank_symbols(frequency: dict[str, int]) -> list[str]:
    """The order and padding of fairseq's `Dictionary.finalize`."""
    symbols = sorted(filter(frequency.get, frequency), key=lambda s: (-frequency[s], s))
    fillers = (f"madeupword{number:04d}" for number in count())
    while (len(SPECIAL_SYMBOLS) + len(symbols)) % _DICTIONARY_MULTIPLE:
        symbols.append(next(filler for filler in fillers if not frequency.get(filler)))
    return symbols
