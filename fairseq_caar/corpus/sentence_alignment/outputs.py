"""Write aligned documents as a corpus for `caar prepare`, and the report of what was left out."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import regex

from fairseq_caar.corpus.prose_files import write_text
from fairseq_caar.corpus.sentence_alignment.pairs import Pair
from fairseq_caar.corpus.spreadsheets import as_cell
from fairseq_caar.corpus.text import clean_line
from fairseq_caar.corpus.word_alignment import align_both_ways, symmetrize

LINKS, REPORT = "align", "doubtful.tsv"
_REPORT_COLUMNS = "document reason confidence source_line target_line source target"
_OUTER_PUNCTUATION = regex.compile(r"^\p{P}+(?=\w)|(?<=\w)\p{P}+$")

Aligned = Mapping[str, Sequence[Pair]]


def output_files(prefix: Path, langs: tuple[str, str]) -> dict[str, Path]:
    """By suffix. The source side comes last: a corpus is found by it, so it marks a whole one."""
    suffixes = (REPORT, LINKS, "docids", "paragraphs", langs[1], langs[0])
    return {suffix: Path(f"{prefix}.{suffix}") for suffix in suffixes}


def write_corpus(aligned: Aligned, prefix: Path, langs: tuple[str, str], links: bool) -> None:
    ids, paragraphs, sources, targets = zip(*_rows(aligned), strict=True)
    columns = {"docids": ids, "paragraphs": paragraphs, langs[0]: sources, langs[1]: targets}
    if links:
        columns[LINKS] = tuple(_word_links(sources, targets))
    texts = {suffix: "\n".join([*lines, ""]) for suffix, lines in columns.items()}
    texts[REPORT] = _report(aligned)
    files = output_files(prefix, langs)
    for path in reversed(files.values()):
        path.unlink(missing_ok=True)
    for suffix, path in files.items():
        if suffix in texts:
            write_text(path, texts[suffix])


def summary(aligned: Aligned, prefix: Path) -> str:
    counts = Counter(pair.doubt for pairs in aligned.values() for pair in pairs)
    text = f"documents: {len(aligned):,}\npairs: {counts.pop(None, 0):,}"
    if counts:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in counts.most_common())
        text += f"\npassages left out: {counts.total():,} ({reasons}); see {prefix}.{REPORT}"
    return f"{text}\ntext paired: {paired_share(aligned):.1%}"


def paired_share(aligned: Aligned) -> float:
    """The share of all characters that is in pairs to train on."""
    sizes = [(len(p.source + p.target), p.doubt) for pairs in aligned.values() for p in pairs]
    return sum(size for size, doubt in sizes if not doubt) / sum(size for size, _ in sizes)


def _rows(aligned: Aligned) -> Iterator[tuple[str, str, str, str]]:
    """Pairs that something was left out between are not neighbours, so they get different ids."""
    for name, pairs in aligned.items():
        runs = (run for doubted, run in groupby(pairs, lambda p: bool(p.doubt)) if not doubted)
        for number, run in enumerate(runs, 1):
            document = name if number == 1 else f"{name}#{number}"
            for pair in run:
                paragraph = f"{name}:{pair.paragraph + 1}"
                yield document, paragraph, clean_line(pair.source), clean_line(pair.target)


def _word_links(sources: Sequence[str], targets: Sequence[str]) -> Iterator[str]:
    """Links between the words that spaces separate, which hold for any tokeniser."""
    for forward, reverse in align_both_ways(map(_bare_words, sources), map(_bare_words, targets)):
        yield " ".join(f"{i}-{j}" for i, j in symmetrize(forward, reverse, "grow-diag"))


def _bare_words(text: str) -> str:
    return " ".join(_OUTER_PUNCTUATION.sub("", word) for word in text.split())


def _report(aligned: Aligned) -> str:
    table = io.StringIO()
    writer = csv.writer(table, delimiter="\t", lineterminator="\n")
    writer.writerow(_REPORT_COLUMNS.split())
    for name, pairs in aligned.items():
        for pair in filter(attrgetter("doubt"), pairs):
            figures = pair.confidence and f"{pair.confidence:.2f}", *pair.lines
            texts = map(as_cell, (pair.source, pair.target))
            writer.writerow([as_cell(name), pair.doubt, *figures, *texts])
    return table.getvalue()
