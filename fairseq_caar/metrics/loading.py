"""From the files that a user names to what scoring and rating take."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from fairseq_caar.corpus.readers import read_lines
from fairseq_caar.errors import InputError
from fairseq_caar.metrics.evaluation import System
from fairseq_caar.metrics.segment_scores import read_segment_scores
from fairseq_caar.metrics.texts import line_up, read_text


def load_test_set(
    systems: Sequence[str],
    references: Sequence[str],
    *,
    docids: Path | None = None,
    segment_scores: Sequence[tuple[str, Path]] = (),
    language: str | None = None,
    encoding: str = "utf-8",
    compose: bool = True,
) -> tuple[list[System], Sequence[Sequence[str]], Sequence[str] | None]:
    """The systems, the references and the document ids, as `evaluate` takes them.

    Args:
        segment_scores: a metric's name and a file. Each name has a file for each system, in order.
        compose: join decomposed accents to their letters.
    """
    read = partial(read_text, encoding=encoding, language=language, compose=compose)
    first = read(references[0], "reference", docids=docids)
    others = [read(name, "reference") for name in references[1:]]
    parallel = line_up(first, others + [read(name, "system") for name in systems])

    scores: list[dict[str, Sequence[float]]] = [{} for _ in systems]
    for metric in dict(segment_scores):
        paths = [path for name, path in segment_scores if name == metric]
        if len(paths) != len(systems):
            raise InputError(
                f"{metric} has {len(paths)} files of scores for {len(systems)} systems; "
                f"give --segment-scores {metric} FILE once for each system, in their order"
            )
        for own, system, path in zip(scores, systems, paths, strict=True):
            found = read_segment_scores(path, system, encoding, systems)
            own[metric] = parallel.select(found, str(path))
    loaded = list(map(System, systems, parallel.texts[len(references) :], scores))
    return loaded, parallel.texts[: len(references)], parallel.document_ids


def load_translations(
    systems: Sequence[str], source: str, *, docids: Path | None = None, encoding: str = "utf-8"
) -> tuple[Sequence[str], dict[str, Sequence[str]], Sequence[str]]:
    """The source, each system's translation and the document ids, as a rating study takes them."""
    if len(set(systems)) < len(systems):
        raise InputError("a system is named twice; give each file once")
    read = partial(read_text, encoding=encoding, compose=False)
    parallel = line_up(
        read(source, "source", docids=docids),
        [read(name, "system") for name in systems],
    )
    if parallel.document_ids is None:
        raise InputError(
            f"{source} has no document boundaries, and coherence is rated on whole documents; "
            "give --docids FILE, or put an empty line between documents"
        )
    translations = dict(zip(systems, parallel.texts[1:], strict=True))
    return parallel.texts[0], translations, parallel.document_ids


def read_terms(path: Path, encoding: str = "utf-8") -> list[str]:
    """A term on each line, in the language of the translations."""
    terms = [line.strip() for line in read_lines(path, encoding)]
    for number, term in enumerate(terms, 1):
        if "\t" in term:
            raise InputError(
                f"{path}, line {number} has several columns; keep only the target-language term"
            )
    if not any(terms):
        raise InputError(f"{path} has no terms; put one on each line")
    return list(filter(None, terms))
