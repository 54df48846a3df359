"""The one way to translate documents, behind validation, fairseq's commands and `Translator`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from fairseq.search import BeamSearch, Sampling
from fairseq.sequence_generator import SequenceGenerator
from torch import Tensor

from fairseq_caar.compute.elementwise import Dropout
from fairseq_caar.data.batch import Batch
from fairseq_caar.data.windows import Windows
from fairseq_caar.decoding.ensemble import StepEnsemble
from fairseq_caar.decoding.forced import (
    Hypothesis,
    add_alignments,
    hypothesis,
    score_targets,
    with_hypotheses,
)
from fairseq_caar.decoding.lengths import Ending, LengthRule, SentenceEnding, WindowEnding
from fairseq_caar.decoding.schedule import PIECE_TOKENS, BatchLimits, by_length, rounds
from fairseq_caar.decoding.search import NarrowBeamSearch
from fairseq_caar.decoding.sharing import by_documents, searched
from fairseq_caar.errors import InputError
from fairseq_caar.models.base import DocumentModel
from fairseq_caar.models.joined import SOURCE_TOKENS
from fairseq_caar.models.passes import Pass
from fairseq_caar.modules.embedding import EOS, PAD
from fairseq_caar.modules.memory import Memory


class DocumentScorer:
    """Scores given translations, with the earlier ones as target context: `--score-reference`.

    A call may continue the last document of the call before it.

    Args:
        alignment: `hard` or `soft`, to give each hypothesis its alignment.
    """

    eos = EOS  # fairseq's commands strip it from their output

    def __init__(self, models: Sequence[DocumentModel], alignment: str | None = None) -> None:
        self.models, self.alignment = models, alignment
        self.members = [(model, Memory()) for model in models]

    @torch.inference_mode()
    def generate(
        self, batch: Batch, prefixes: Tensor | None = None, constraints: Tensor | None = None
    ) -> list[list[Hypothesis]]:
        """The hypotheses of each sentence, best first. Documents stand in order, unbroken."""
        batch = batch.to(self.models[0].device)
        results: dict[int, list[Hypothesis]] = {}
        done = np.zeros(len(batch), bool)
        for rows in self._rounds(batch):
            for piece in batch.select(rows).pieces(PIECE_TOKENS):
                for model, memory in self.members:
                    model.encode(Pass(piece, memory))
            results.update(self._decode(batch, rows, prefixes, constraints))
            done[rows] = True
            self._forget(batch, done)
        with torch.inference_mode(False):
            return [[_editable(found) for found in results[row]] for row in range(len(batch))]

    def _rounds(self, batch: Batch) -> Iterator[np.ndarray]:
        return rounds(batch, target_context=False)

    def _decode(
        self, batch: Batch, rows: np.ndarray, prefixes: Tensor | None, constraints: Tensor | None
    ) -> Iterator[tuple[int, list[Hypothesis]]]:
        scored = []
        for piece in batch.select(rows).pieces(PIECE_TOKENS):
            scores = score_targets(self.members, piece)
            found = list(map(hypothesis, piece.reference.split(), scores.split()))
            if self.alignment:
                add_alignments(self.members, piece, found, self.alignment)
            scored += [[one] for one in found]
        return zip(rows.tolist(), scored, strict=True)

    def _forget(self, batch: Batch, done: np.ndarray) -> None:
        """Keep only what the sentences still to come may see, those of the next call included."""
        rows = np.append(np.flatnonzero(~done & np.append(True, done[:-1])), len(batch) - 1)
        for model, memory in self.members:
            memory.keep_only(batch.within_reach(model.context_size)[rows].ravel())


class DocumentGenerator(DocumentScorer):
    """Translates with fairseq's search, with its own earlier translations as target context.

    Args:
        workers: processes that may share the work.
    """

    def __init__(
        self,
        models: Sequence[DocumentModel],
        search: SequenceGenerator,
        limits: BatchLimits,
        alignment: str | None = None,
        workers: int = 1,
    ) -> None:
        super().__init__(models, alignment)
        self.search, self.limits = search, limits
        self._ensemble: StepEnsemble = search.model
        self._strategy, self._narrow = search.search, None
        if type(search.search) is BeamSearch and not search.repeat_ngram_blocker:
            self._narrow = NarrowBeamSearch(search.tgt_dict, search.beam_size)
        longest = min(model.max_positions()[1] for model in models) - 1
        self._length_rule = LengthRule(
            search.max_len_a, search.max_len_b, max(search.min_len, 1), longest
        )
        self._whole_windows = any(model.translates_windows for model in models)
        if (
            self._whole_windows
            and len({(m.translates_windows, m.context_size) for m in models}) > 1
        ):
            raise InputError(
                "a model that translates whole windows can only join an ensemble of such models, "
                "all with one --context-size"
            )
        self._target_context = not self._whole_windows and any(
            model.target_context_size for model in models
        )
        random = isinstance(search.search, Sampling) or any(map(_keeps_dropout, models))
        self._workers = 1 if random else workers  # workers would draw alike
        if self._target_context and any(model.reads_paragraphs for model in models):
            raise InputError(
                "a model that reads whole paragraphs cannot join an ensemble with target context; "
                "add --context-side source"
            )

    def generate(
        self, batch: Batch, prefixes: Tensor | None = None, constraints: Tensor | None = None
    ) -> list[list[Hypothesis]]:
        batch, translate = replace(batch, target=None), super().generate
        if not self._target_context or prefixes is not None or constraints is not None:
            return translate(batch, prefixes, constraints)
        return by_documents(translate, batch, [memory for _, memory in self.members], self._workers)

    def _rounds(self, batch: Batch) -> Iterator[np.ndarray]:
        return rounds(batch, self._target_context)

    def _decode(
        self, batch: Batch, rows: np.ndarray, prefixes: Tensor | None, constraints: Tensor | None
    ) -> Iterator[tuple[int, list[Hypothesis]]]:
        lengths = batch.source.lengths
        blank = lengths[rows] == 1
        jobs = list(by_length(rows[~blank], lengths, self.limits))

        def search(chosen: np.ndarray) -> list[list[Hypothesis]]:
            given = (None if extra is None else extra[chosen] for extra in (prefixes, constraints))
            return self._search(batch.select(chosen), *given)

        results = (
            map(search, jobs) if self._target_context else searched(search, jobs, self._workers)
        )
        for found, chosen in zip(results, jobs, strict=True):
            yield from self._finish(batch, chosen, found)
        if blank.any():  # nothing translates as nothing, whatever the model would dream up
            end = batch.source.values.new_full((1,), EOS)
            found = [[hypothesis(end, torch.zeros(1))] for _ in range(blank.sum())]
            yield from self._finish(batch, rows[blank], found)

    def _ending(self, batch: Batch, prefix_size: int) -> Ending:
        if not self._whole_windows:
            return SentenceEnding(np.maximum(self._length_rule(batch.source.lengths), prefix_size))
        model, memory = self.members[0]
        earlier = np.minimum(batch.positions, model.context_size)
        windows = Windows.ending_at(batch.ids, earlier)
        limits = np.zeros((len(batch), earlier.max() + 1), np.int64)
        limits[np.arange(limits.shape[1]) <= earlier[:, None]] = self._length_rule(
            memory.recall(SOURCE_TOKENS, windows.ids).lengths
        )
        penalty = self.search.len_penalty if self.search.normalize_scores else 0
        return WindowEnding(limits, windows.counts, penalty)

    def _search(
        self, batch: Batch, prefixes: Tensor | None, constraints: Tensor | None
    ) -> list[list[Hypothesis]]:
        if self._whole_windows and (prefixes is not None or constraints is not None):
            raise InputError("a model that translates whole windows takes no prefix or constraints")
        search, source = self.search, batch.source
        ending = self._ending(batch, 0 if prefixes is None else prefixes.size(1))
        search.max_len_a, search.max_len_b = 0, ending.steps
        runs = [model.start(batch, memory, search.beam_size) for model, memory in self.members]
        search.search, search.vocab_size = self._strategy, len(search.tgt_dict)
        if self._narrow and prefixes is None:
            search.search, search.vocab_size = self._narrow, self._narrow.columns
        self._ensemble.begin(runs, ending, search.search)
        inputs = {"src_tokens": source.padded(PAD), "src_lengths": source.index(source.lengths)}
        sample = {"net_input": inputs}
        try:
            found = search.generate(None, sample, prefix_tokens=prefixes, constraints=constraints)
        finally:
            self._ensemble.end()
        return [list(map(ending.finish, hypotheses)) for hypotheses in found]

    def _finish(
        self, batch: Batch, rows: np.ndarray, found: list[list[Hypothesis]]
    ) -> Iterator[tuple[int, list[Hypothesis]]]:
        """Align every hypothesis if asked to, and make the best ones later sentences' context."""

        if self.alignment and (batch.source.lengths[rows] > 1).all():  # blank lines have none
            every = [one for hypotheses in found for one in hypotheses]
            repeated = with_hypotheses(batch.select(rows.repeat(list(map(len, found)))), every)
            add_alignments(self.members, repeated, every, self.alignment)
        if self._target_context:
            best = with_hypotheses(batch.select(rows), [hypotheses[0] for hypotheses in found])
            for model, memory in self.members:
                if model.target_context_size:
                    model.remember(best, memory)
        return zip(rows.tolist(), found, strict=True)


def _keeps_dropout(model: DocumentModel) -> bool:
    return any(isinstance(module, Dropout) and module.retained for module in model.modules())


def _editable(found: Hypothesis) -> Hypothesis:
    """fairseq's commands rescale the scores in place, which inference-mode tensors forbid."""
    return found | {"positional_scores": found["positional_scores"].clone()}
