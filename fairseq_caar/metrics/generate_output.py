"""The translations in what `fairseq-generate` and `fairseq-interactive` print."""

import re
from collections.abc import Sequence

from fairseq_caar.errors import InputError

_HYPOTHESIS = re.compile(r"([HD])-(\d{1,12})\t[^\t]*(?:\t(.*))?", re.DOTALL)


def is_generate_output(lines: Sequence[str]) -> bool:
    """Whether any line is one of fairseq's hypotheses."""
    return any(map(_HYPOTHESIS.fullmatch, lines))


def parse_generate_output(lines: Sequence[str], name: str) -> list[str]:
    """The detokenised translations in order of id, taking the first of an n-best list."""
    translations: dict[int, str] = {}
    previous = None
    for number, line in enumerate(lines, 1):
        match = _HYPOTHESIS.fullmatch(line)
        if not match or match[1] != "D":
            continue
        sentence = int(match[2])
        if sentence in translations and sentence != previous:
            raise InputError(
                f"{name}, line {number}: sentence {sentence} is translated a second time; "
                "the file holds more than one run, so keep one of them"
            )
        translations.setdefault(sentence, match[3] or "")
        previous = sentence
    if not translations:
        raise InputError(
            f"{name} has H- lines but no D- lines, which hold the detokenised translations; "
            "pass the output of fairseq-generate unfiltered"
        )
    expected = max(translations) + 1
    if len(translations) < expected:
        first = next(sentence for sentence in range(expected) if sentence not in translations)
        raise InputError(
            f"{name} translates {len(translations)} of at least {expected} sentences (the first "
            f"one missing is D-{first}); join the output of all shards, and run fairseq-generate "
            "with --required-batch-size-multiple 1 and without "
            "--skip-invalid-size-inputs-valid-test"
        )
    return [translations[sentence] for sentence in range(expected)]
