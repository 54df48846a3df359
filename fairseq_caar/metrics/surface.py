"""BLEU, chrF, TER and the length ratio, which sacreBLEU counts and scores."""

from collections.abc import Callable, Sequence

from sacrebleu.metrics.base import Metric as SacreMetric

from fairseq_caar.metrics.base import Column, Metric, Statistics, mean_of


class SurfaceMetric(Metric):
    """One of sacreBLEU's metrics, through the hooks that its own significance tests use.

    Args:
        tokenize: applied to all text before sacreBLEU sees it.
        details: signature fields to add or replace.
    """

    def __init__(
        self,
        key: str,
        label: str,
        scorer: SacreMetric,
        references: int,
        *,
        lower_is_better: bool = False,
        whole_documents: bool = False,
        tokenize: Callable[[str], str] = str,
        details: dict[str, str] | None = None,
    ) -> None:
        self._scorer = scorer
        self._tokenize = tokenize
        self.whole_documents = whole_documents
        scorer.num_refs = references
        signature = scorer.get_signature()
        signature.info.update(details or {})
        self.column = Column(key, label, signature.format(), lower_is_better)

    def statistics(self, hypothesis: str, references: Sequence[str]) -> Sequence[float]:
        streams = [[self._tokenize(reference)] for reference in references]
        return self._scorer._extract_corpus_statistics([self._tokenize(hypothesis)], streams)[0]

    def score(self, totals: Statistics) -> float:
        return self._scorer._compute_score_from_stats(list(totals)).score


class LengthRatio(SurfaceMetric):
    """Given BLEU's scorer: the two lengths of its brevity penalty, as a percentage."""

    def score(self, totals: Statistics) -> float:
        return 100 * mean_of(totals)
