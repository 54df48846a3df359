"""Log-probabilities of candidate translations, from any architecture."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from fairseq_caar.corpus.contrastive import Example
from fairseq_caar.corpus.progress import progress
from fairseq_caar.corpus.readers import Pair
from fairseq_caar.corpus.text import TextCodec, clean_line
from fairseq_caar.data.batch import Batch, cut_by_budget
from fairseq_caar.decoding.forced import Member, score_targets
from fairseq_caar.decoding.generator import DocumentScorer
from fairseq_caar.decoding.schedule import PIECE_TOKENS
from fairseq_caar.errors import InputError
from fairseq_caar.models.passes import Pass
from fairseq_caar.modules.embedding import EOS
from fairseq_caar.modules.memory import Memory
from fairseq_caar.modules.ragged import Ragged
from fairseq_caar.translator import Translator

_HELD_CHARACTERS = 60_000  # of the text whose states are in memory at a time

Tokens = tuple[int, ...]


class Score(NamedTuple):
    """A translation's log-probability in nats, and its length in subwords with the end mark."""

    log_probability: float
    tokens: int


class _Prompt(NamedTuple):
    """All that the models see of an example before its candidates."""

    sources: tuple[str, ...]  # the context, then the sentence
    target_context: tuple[str, ...]


class ModelScorer:
    """Scores the candidates of examples, encoding their source and context once for all.

    Rounding depends on a sentence's neighbours in its batch, most of all in bf16, and would break
    ties at random. So whatever the models cannot tell apart is scored once and remembered.

    Attributes:
        context_size: the most earlier sentences that any of the models sees directly.
    """

    def __init__(self, translator: Translator) -> None:
        self.translator = translator
        models = translator.models
        self.context_size = max(model.context_size for model in models)
        self.reads_paragraphs = bool(self.context_size) and any(m.reads_paragraphs for m in models)
        self._target_context = any(model.target_context_size for model in models)
        self._codecs = translator.text.source_codec(), translator.text.target_codec()
        self._tokens: dict[str, Tokens] = {}
        self._known: dict[tuple[_Prompt, Tokens], Score] = {}

    def __call__(self, examples: Sequence[Example]) -> list[list[Score]]:
        """The score of each candidate of each example."""
        keys = []
        wanted: defaultdict[_Prompt, dict[Tokens, str]] = defaultdict(dict)
        for example in examples:
            prompt = self._prompt(example)
            texts = _raw(example, example.candidates, self._codecs[1])
            keys.append([(prompt, self._encode(text)) for text in texts])
            for key, text in zip(keys[-1], texts, strict=True):
                if key not in self._known:
                    wanted[prompt][key[1]] = text
        prompts = list(wanted)
        costs = [
            sum(map(len, (*p.sources, *p.target_context, *wanted[p].values()))) for p in prompts
        ]
        for start, stop in _stretches(costs):
            self._score({prompt: wanted[prompt] for prompt in prompts[start:stop]})
        return [[self._known[key] for key in own] for own in keys]

    def documents(self, documents: Sequence[Sequence[Pair]]) -> list[Score]:
        """The score of each sentence's translation, as `--score-reference` gives it."""
        costs = [sum(len(pair.source + pair.target) for pair in one) for one in documents]
        scores = []
        for start, stop in _stretches(costs):
            some = documents[start:stop]
            batch = self.translator.batch(
                [[pair.source for pair in one] for one in some],
                [[pair.target for pair in one] for one in some],
            )
            found = DocumentScorer(self.translator.models).generate(batch)
            scores += _sum_up(Ragged.join([best["positional_scores"] for best, *_ in found]))
        return scores

    def _prompt(self, example: Example) -> _Prompt:
        context, translations = example.source_context, example.target_context
        if not self._target_context:
            translations = ()
            # An earlier translation's states depend on its own context, so only here can we cut.
            if not self.reads_paragraphs:
                context = context[max(0, len(context) - self.context_size) :]
        elif len(translations) != len(context):
            raise InputError(
                f"the model reads earlier translations, but the example {example.source!r} has "
                'none; add "target_context", or use --context-side source'
            )
        return _Prompt(
            _raw(example, (*context, example.source), self._codecs[0]),
            _raw(example, translations, self._codecs[1]),
        )

    def _encode(self, text: str) -> Tokens:
        if text not in self._tokens:
            index = self.translator.task.target_dictionary.index
            self._tokens[text] = (*map(index, self._codecs[1].encode(text)), EOS)
        return self._tokens[text]

    @torch.inference_mode()
    def _score(self, wanted: dict[_Prompt, dict[Tokens, str]]) -> None:
        """Each prompt is a document, whose last sentence is decoded once for each candidate."""
        # With the longest candidate in the batch, one that is too long for the model is refused.
        targets = [
            [*(prompt.target_context or [""] * (len(prompt.sources) - 1)), own[max(own, key=len)]]
            for prompt, own in wanted.items()
        ]
        models = self.translator.models
        batch = self.translator.batch([p.sources for p in wanted], targets).to(models[0].device)
        last = np.cumsum([len(prompt.sources) for prompt in wanted]) - 1
        members = [(model, Memory()) for model in models]
        _read(members, batch, np.delete(np.arange(len(batch)), last))

        keys = [(prompt, tokens) for prompt, own in wanted.items() for tokens in own]
        rows = last.repeat([len(own) for own in wanted.values()])
        tokens = batch.source.index(np.concatenate([key[1] for key in keys]))
        lengths = np.array([len(key[1]) for key in keys])
        candidates = replace(batch.select(rows), target=Ragged(tokens, lengths))
        # Some models encode a window only when they decode, so its candidates stay together.
        first = np.diff(rows, prepend=-1) > 0
        for start, stop in pairwise(cut_by_budget(lengths, PIECE_TOKENS, may_begin=first)):
            scores = score_targets(members, candidates.select(np.arange(start, stop)))
            self._known.update(zip(keys[start:stop], _sum_up(scores), strict=True))


def _read(members: Sequence[Member], batch: Batch, context_rows: np.ndarray) -> None:
    """Encode every source, and store the translations of the context where a model reads them."""
    for model, memory in members:
        for piece in batch.pieces(PIECE_TOKENS):
            model.encode(Pass(piece, memory))
        if model.target_context_size and len(context_rows):
            for piece in batch.select(context_rows).pieces(PIECE_TOKENS):
                model.remember(piece, memory)


def _raw(example: Example, texts: Sequence[str], codec: TextCodec) -> tuple[str, ...]:
    """Tokenising twice would make `didn ' t` of `didn 't`."""
    if example.tokenized:
        return tuple(codec.detokenize(text.split()) for text in texts)
    return tuple(map(clean_line, texts))


def _stretches(costs: Sequence[int]) -> Iterator[tuple[int, int]]:
    bounds = list(pairwise(cut_by_budget(np.array(costs), _HELD_CHARACTERS)))
    yield from progress("scoring", "batches", bounds)


def _sum_up(token_scores: Ragged) -> list[Score]:
    sums = np.add.reduceat(token_scores.values.cpu().double().numpy(), token_scores.starts)
    if np.isnan(sums).any():
        raise InputError(
            "the model's scores are not numbers; use a checkpoint that did not diverge"
        )
    return list(map(Score, sums.tolist(), token_scores.lengths.tolist()))
