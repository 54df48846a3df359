"""What fairseq's `SequenceGenerator` calls at each step."""

from collections.abc import Sequence
from typing import Any

from fairseq.search import Search
from fairseq.sequence_generator import EnsembleModel
from torch import Tensor

from fairseq_caar.decoding.forced import mix
from fairseq_caar.decoding.lengths import Ending
from fairseq_caar.decoding.search import NarrowBeamSearch
from fairseq_caar.models.base import DocumentModel
from fairseq_caar.models.passes import Stepwise


class StepEnsemble(EnsembleModel):
    """Steps models whose sources are encoded already, and whose cache is their `Stepwise` pass."""

    def __init__(self, models: Sequence[DocumentModel]) -> None:
        super().__init__(list(models))
        self._runs: Sequence[Stepwise] = ()
        self._ending: Ending
        self._search: Search

    def begin(self, runs: Sequence[Stepwise], ending: Ending, search: Search) -> None:
        self._runs, self._ending, self._search = runs, ending, search

    def end(self) -> None:
        for run in self._runs:
            run.close()
        self._runs = ()

    def forward_encoder(self, net_input: Any) -> list:
        return []

    def reorder_encoder_out(self, encoder_outs: list, new_order: Tensor) -> list:
        return encoder_outs

    def reorder_incremental_state(self, incremental_states: Any, new_order: Tensor) -> None:
        for run in self._runs:
            run.beams.advance(new_order)

    def forward_decoder(
        self, tokens: Tensor, encoder_outs: Any, incremental_states: Any, temperature: float = 1.0
    ) -> tuple[Tensor, None]:
        each = []
        for model, run in zip(self.models, self._runs, strict=True):
            run.feed(self._ending.inputs(tokens))
            logits = model.output_layer(run.beams.from_slots(model.decode(run)))
            each.append(logits if temperature == 1 else logits.float() / temperature)
        narrow = self._search.narrow if isinstance(self._search, NarrowBeamSearch) else None
        if narrow and len(each) == 1:
            log_probabilities = narrow(each[0])
        else:
            mixed = mix([logits.float().log_softmax(1) for logits in each])
            log_probabilities = narrow(mixed) if narrow else mixed
        self._ending.constrain(log_probabilities, tokens, self._runs[0].beams)
        return log_probabilities, None
