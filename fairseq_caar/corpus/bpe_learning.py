"""Learning byte-pair codes: the merges that subword-nmt learns, in a fraction of its time."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from fairseq_caar.corpus.bpe import CODES_HEADER
from fairseq_caar.corpus.progress import progress

_END_OF_WORD = "</w>"
_MIN_COUNT = 2


class _Alphabet(dict[str, str]):
    """Gives each symbol one character, so that a word is a string and a merge is a replacement."""

    def __init__(self) -> None:
        self.symbols: dict[str, str] = {}
        self.descending: dict[str, tuple[int, ...]] = {}

    def __missing__(self, symbol: str) -> str:
        letter = self[symbol] = chr(len(self))
        self.symbols[letter] = symbol
        # subword-nmt breaks ties for the greatest pair, and a heap pops the least.
        self.descending[letter] = (*(-ord(character) for character in symbol), 1)
        return letter


class _Learner:
    """Pair counts that each merge updates only where it applies, under a lazily corrected heap."""

    def __init__(self, word_counts: Iterable[tuple[str, int]]) -> None:
        self._alphabet = _Alphabet()
        self._words: list[str] = []
        self._frequencies: list[int] = []
        self._counts: dict[str, int] = defaultdict(int)
        self._holders: dict[str, list[int]] = defaultdict(list)  # words that have or had the pair
        self._heap: list[tuple[int, tuple[int, ...], tuple[int, ...], str]] = []
        letter = self._alphabet.__getitem__
        for index, (text, frequency) in enumerate(word_counts):
            word = "".join(map(letter, text[:-1])) + letter(text[-1] + _END_OF_WORD)
            self._words.append(word)
            self._frequencies.append(frequency)
            for at in range(len(word) - 1):
                pair = word[at : at + 2]
                self._counts[pair] += frequency
                self._holders[pair].append(index)
        self._queue(list(self._counts))

    def merge_commonest(self) -> tuple[str, str] | None:
        while self._heap:
            queued_count, _, _, pair = heapq.heappop(self._heap)
            if -queued_count != self._counts[pair]:
                self._queue([pair])
                continue
            left, right = self._alphabet.symbols[pair[0]], self._alphabet.symbols[pair[1]]
            self._queue(self._merge(pair, self._alphabet[left + right]))
            return left, right
        return None

    def _queue(self, pairs: Iterable[str]) -> None:
        descending = self._alphabet.descending
        for pair in pairs:
            count = self._counts[pair]
            if count >= _MIN_COUNT:
                heapq.heappush(self._heap, (-count, descending[pair[0]], descending[pair[1]], pair))
            elif count == 0:
                del self._counts[pair]
                self._holders.pop(pair, None)

    def _merge(self, pair: str, merged: str) -> set[str]:
        """Replace the pair in every word, and return the pairs that this makes."""
        words, counts, holders = self._words, self._counts, self._holders
        left, right = pair[0], pair[1]
        made = set()
        for index in holders.pop(pair):
            word, frequency = words[index], self._frequencies[index]
            while pair in word:
                before, _, after = word.partition(pair)
                if before:
                    counts[before[-1] + left] -= frequency
                    new = before[-1] + merged
                    counts[new] += frequency
                    holders[new].append(index)
                    made.add(new)
                if after:
                    counts[right + after[0]] -= frequency
                    new = merged + after[0]
                    counts[new] += frequency
                    holders[new].append(index)
                    made.add(new)
                word = words[index] = before + merged + after
        counts[pair] = 0
        return made


def learn_codes(word_counts: Iterable[tuple[str, int]], merges: int) -> str:
    """The text of a subword-nmt codes file. It stops early when no pair occurs twice."""
    learner = _Learner(word_counts)
    lines = [CODES_HEADER]
    pairs = islice(iter(learner.merge_commonest, None), merges)
    for pair in progress("learning subwords", "merges", pairs, merges):
        lines.append(f"{pair[0]} {pair[1]}\n")
    return "".join(lines)
