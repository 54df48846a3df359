"""The way in which the command line names a corpus: `PREFIX,domain=news`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fairseq_caar.corpus.prepare.config import TRAIN
from fairseq_caar.corpus.readers import Columns, Corpus, find_corpus
from fairseq_caar.errors import InputError

_PATH_KEYS = ("docids", "paragraphs", "domains", "tags", "alignments")
_TEXT_KEYS = ("domain", "format", "encoding", "reference", "separator")
_COLUMN_KEYS = ("source", "target", "document", "paragraph", "domain")
_OPTION = re.compile(r",(?=[a-z-]+=)")


def parse_splits(
    specs: Mapping[str, Sequence[str]], languages: tuple[str, str], defaults: dict[str, Any]
) -> dict[str, list[Corpus]]:
    """Training corpora are joined. Others become `test`, `test1` and so on, as in fairseq."""
    splits: dict[str, list[Corpus]] = {}
    for kind, corpora in specs.items():
        unnamed = 0
        for spec in corpora:
            name, corpus = _parse_corpus(spec, languages, defaults)
            if name is None:
                name = kind if kind == TRAIN or not unnamed else f"{kind}{unnamed}"
                unnamed += 1
            splits.setdefault(name, []).append(corpus)
    return splits


def _parse_corpus(
    spec: str, languages: tuple[str, str], defaults: dict[str, Any]
) -> tuple[str | None, Corpus]:
    """Read `PREFIX`, `FILE` or `SOURCE,TARGET`, followed by any number of `,KEY=VALUE`.

    Returns the split that `split=` names, if any, and the corpus. `defaults` are its fields.
    """
    location, *settings = _OPTION.split(spec)
    options, split, columns = dict(defaults), None, []
    for setting in settings:
        key, _, value = setting.partition("=")
        if key in _PATH_KEYS:
            options[key] = Path(value).expanduser() if value else None
        elif key in _TEXT_KEYS:
            options[key] = value
        elif key.endswith("-column"):
            columns.append(f"{key.removesuffix('-column')}={value}")
        elif key == "split":
            split = value
        else:
            known = (*_TEXT_KEYS, *_PATH_KEYS, "split", *(f"{k}-column" for k in _COLUMN_KEYS))
            raise InputError(f"{spec}: unknown key {key}; choose from {', '.join(known)}")
    if columns:
        options["columns"] = parse_columns(",".join(columns))
    try:
        return split, find_corpus(Path(location), *languages, **options)
    except InputError:
        if location.count(",") != 1:  # tried second, as a comma may be part of a name
            raise
    source, target = (Path(side).expanduser() for side in location.split(","))
    return split, Corpus(source, target, **options)


def parse_columns(text: str) -> Columns:
    """Read `source=1,target=2,document=3+4`, with numbers or names."""
    columns: dict[str, Any] = {}
    for setting in text.split(","):
        key, _, value = (part.strip() for part in setting.partition("="))
        if key not in _COLUMN_KEYS or not value:
            raise InputError(
                f"cannot read the column {setting!r}; write KEY=NAME or KEY=NUMBER, "
                f"where KEY is one of {', '.join(_COLUMN_KEYS)}"
            )
        names = value.split("+") if key == "document" else [value]
        parsed = tuple(int(name) if name.isdecimal() and len(name) < 10 else name for name in names)
        columns[key] = parsed if key == "document" else parsed[0]
    return Columns(**columns)
