"""Contrastive pairs from SCAT (Yin et al. 2021), whose files hold only the right translations."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fairseq_caar.corpus import sentences
from fairseq_caar.corpus.contrastive.examples import (
    ContrastiveSet,
    Example,
    fingerprint,
    in_case_of,
)
from fairseq_caar.corpus.mark_tags import MarkedText, Span
from fairseq_caar.corpus.marks import MarkedExample, read_scat

logger = logging.getLogger(__name__)

_OTHER_GENDER = {"il": "elle", "elle": "il", "ils": "elles", "elles": "ils"}
_IF = re.compile(r"\b(s)(?:i |['’] ?)$", re.IGNORECASE)


def scat_examples(prefix: Path) -> list[Example]:
    """The wrong translation gives the first marked pronoun the other gender."""
    marked = read_scat(prefix)
    logger.info(marked.report())
    examples = [example for row in marked.examples if (example := _example(row))]
    if unusable := len(marked.examples) - len(examples):
        logger.info("%s: left out %d rows with no marked il, elle, ils or elles", prefix, unusable)
    return examples


def borrow_translations(test: ContrastiveSet, lenders: Sequence[ContrastiveSet]) -> ContrastiveSet:
    """Take the candidates that `lenders` have for the same sentence pair, where any do."""

    def key(example: Example) -> tuple[str, str]:
        return fingerprint(example.source), fingerprint(example.candidates[0])

    theirs = {key(example): example for lender in lenders for example in lender.examples}
    examples, borrowed = [], 0
    for example in test.examples:
        if other := theirs.get(key(example)):
            # The right one comes too, so that no difference in spacing gives the answer away.
            example = replace(example, candidates=other.candidates)
            borrowed += 1
        examples.append(example)
    logger.info("%s: took the translations of %d of %d", test.name, borrowed, len(examples))
    return replace(test, examples=examples)


def _example(row: MarkedExample) -> Example | None:
    text = row.target.text
    for start, end in row.target.pronouns:
        if (pronoun := text[start:end].lower()) in _OTHER_GENDER:
            return Example(
                row.source.text,
                (text, _swap_gender(text, (start, end))),
                tuple(sentence.text for sentence in row.source_context),
                tuple(sentence.text for sentence in row.target_context),
                pronoun,
                _distance(row),
            )
    return None


def _swap_gender(text: str, span: Span) -> str:
    before, pronoun, after = text[: span[0]], text[span[0] : span[1]], text[span[1] :]
    other = _OTHER_GENDER[pronoun.lower()]
    # "s'elle" and "si il" could be rejected without any context.
    before = _IF.sub(r"\1'" if other.startswith("i") else r"\1i ", before)
    return before + in_case_of(pronoun, other) + after


def _distance(row: MarkedExample) -> int | None:
    """How many sentences back the nearest highlight stands, on either side."""
    if row.source.marks or row.target.marks:
        return 0
    sides = (row.source_context, "en"), (row.target_context, "fr")
    found = [_sentences_back(c, lang) for context, lang in sides for c in context if c.marks]
    return min(found, default=None)


def _sentences_back(context: MarkedText, language: str) -> int:
    up_to_mark = sentences.split(context.text[: context.marks[-1][1]], language)
    return max(1, 1 + len(sentences.split(context.text, language)) - len(up_to_mark))
