"""fairseq's beam search, shown only the tokens that it could pick."""

from typing import Any

from fairseq.data import Dictionary
from fairseq.search import BeamSearch
from torch import Tensor

from fairseq_caar.compute.vocabulary import best_tokens
from fairseq_caar.modules.embedding import UNK

_SPECIAL = UNK + 1  # these keep their columns, since the generator has rules for them


class NarrowBeamSearch(BeamSearch):
    """A step takes twice as many candidates as there are beams, so no beam can supply more.

    The generator makes several passes over all columns at each step. With these few it finds the
    same translations.
    """

    def __init__(self, dictionary: Dictionary, beam_size: int) -> None:
        super().__init__(dictionary)
        self.columns = min(len(dictionary), _SPECIAL + 2 * beam_size)
        self._tokens: Tensor

    def narrow(self, logits: Tensor) -> Tensor:
        """The log-probabilities for the next `step`, [beams, columns]."""
        scores, self._tokens = best_tokens(logits, _SPECIAL, self.columns - _SPECIAL)
        return scores

    def step(self, step: int, lprobs: Tensor, *args: Any) -> tuple[Tensor, Tensor, Tensor]:
        scores, columns, beams = super().step(step, lprobs, *args)
        tokens = self._tokens.view(len(lprobs), -1).gather(
            1, columns.add(beams, alpha=self.columns)
        )
        return scores, tokens, beams
