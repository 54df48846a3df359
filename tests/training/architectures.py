"""The configurations that the common suite runs over. A new method adds a line here."""

from dataclasses import dataclass

from tests.support import LSTM_SIZES, TRANSFORMER_SIZES


@dataclass(frozen=True)
class Architecture:
    """
    Attributes:
        flags: the method's, without sizes.
        needs_base: it can only be trained from a `--warm-start`.
        reads_signals: its data must hold tags and a language model's vectors.
    """

    flags: str
    backbone: str = "transformer"
    needs_base: bool = False
    reads_signals: bool = False

    def corpus(self, request):
        return request.getfixturevalue("annotated_toy" if self.reads_signals else "toy")

    def training_flags(self, stock_checkpoints):
        if self.needs_base:
            return f"{self.flags} --warm-start {stock_checkpoints[self.backbone]}"
        return f"{self.flags} {LSTM_SIZES if self.backbone == 'lstm' else TRANSFORMER_SIZES}"


ARCHITECTURES = {
    "caar": Architecture("--arch transformer_caar"),
    "caar-both": Architecture(
        "--arch transformer_caar_small --context-side both --caar-layers all --relevance-rank 0 "
        "--context-layers 2"
    ),
    "lstm": Architecture("--arch lstm_caar", "lstm"),
    "lstm-both": Architecture("--arch lstm_caar --context-side both --context-size 2", "lstm"),
    "concat-source": Architecture(
        "--arch transformer_concat --context-side source --random-context"
    ),
    "concat": Architecture("--arch transformer_concat --context-discount 0.3 --coword-dropout 0.1"),
    "concat-k-to-k": Architecture("--arch transformer_concat --k-to-k --context-size 2"),
    "lst": Architecture("--arch transformer_lst"),
    "han": Architecture("--arch transformer_han --han-site both"),
    "han-paragraph": Architecture("--arch transformer_han --han-site paragraph"),
    "cadec": Architecture("--arch transformer_cadec", needs_base=True),
    "dca": Architecture("--arch transformer_dca"),
    "ct": Architecture("--arch transformer_ct", reads_signals=True),
    "caar-signals": Architecture(
        "--arch transformer_caar --use-tags --use-language-model", reads_signals=True
    ),
    "lstm-signals": Architecture(
        "--arch lstm_caar --use-tags --use-language-model", "lstm", reads_signals=True
    ),
    "dynamic": Architecture(
        "--arch transformer_caar --dynamic-window 2 --context-size 4 --context-side both"
    ),
}
