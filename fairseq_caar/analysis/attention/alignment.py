"""How well attention agrees with gold word alignments."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from fairseq_caar.analysis.attention.gold import GoldSet
from fairseq_caar.analysis.attention.trace import SIDES, Sentence, pool, word_spans
from fairseq_caar.analysis.attention.tracing import Tracer
from fairseq_caar.corpus.pharaoh import Link, LinkCounts
from fairseq_caar.corpus.readers import Pair
from fairseq_caar.corpus.readers.records import Side
from fairseq_caar.corpus.text import TextCodec
from fairseq_caar.metrics.base import Column
from fairseq_caar.metrics.report import Report
from fairseq_caar.metrics.significance import Bootstrap, estimate

_SYSTEMS = {"after": "{}", "alignment": "{}", "before": "{}, before refinement"}  # by view
_SCORES = {"aer": "error_rate", "precision": "precision", "recall": "recall"}  # of `LinkCounts`


def strongest_links(
    weights: np.ndarray, source: Sequence[range], target: Sequence[range], next_step: bool = False
) -> set[Link]:
    """Link each target word to the source word that it attends to most.

    Args:
        weights: [target subwords, source subwords], the sentences' ends included.
        source, target: the subwords of each word.
        next_step: take the step that is given a subword, not the one that predicts it.
    """
    words = pool(weights[1:] if next_step else weights, target, source)
    return {(int(row.argmax()), j) for j, row in enumerate(words) if row.any()}


def score_alignments(
    tracers: Sequence[Tracer], gold: GoldSet, next_step: bool, bootstrap: Bootstrap
) -> Report:
    """Error rate, precision and recall in percent, before refinement too where there is any."""
    systems: dict[str, list[LinkCounts]] = {}
    for tracer in tracers:
        traces = (tracer.trace(document) for document in gold.documents())
        sentences = (sentence for trace in traces for sentence in trace.sentences)
        for sentence, pair, links in zip(sentences, gold.pairs, gold.links, strict=True):
            source, target = _written_words(sentence, pair, tracer.codecs)
            for view in filter(sentence.maps.__contains__, _SYSTEMS):
                found = strongest_links(sentence.maps[view].values, source, target, next_step)
                counts = systems.setdefault(_SYSTEMS[view].format(tracer.name), [])
                counts.append(LinkCounts.of(found, links))

    statistics = [np.array(counts, float) for counts in systems.values()]
    estimates = {
        key: estimate(statistics, partial(_percent, name), bootstrap, permute=True)
        for key, name in _SCORES.items()
    }
    signature = (
        f"pairs:{len(gold.pairs)}|heads:{tracers[0].heads or 'all'}|"
        f"step:{'next' if next_step else 'own'}|{bootstrap.signature}"
    )
    columns = [
        Column(key, "AER" if key == "aer" else key.title(), signature, key == "aer", decimals=1)
        for key in _SCORES
    ]
    scores = [{key: each[n] for key, each in estimates.items()} for n in range(len(systems))]
    return Report(list(systems), columns, scores)


def _percent(name: str, totals: np.ndarray) -> float:
    return 100 * float(getattr(LinkCounts(*totals), name))


def _written_words(
    sentence: Sentence, pair: Pair, codecs: Mapping[Side, TextCodec]
) -> Iterator[list[range]]:
    """For each side, the subwords of each word as written, which the tokeniser may cut further."""
    for side, line in zip(SIDES, (pair.source, pair.target), strict=True):
        firsts = [span.start for span in word_spans([sentence.tokens[side]])]
        yield [range(firsts[s.start], firsts[s.stop]) for s in codecs[side].word_spans(line)]
