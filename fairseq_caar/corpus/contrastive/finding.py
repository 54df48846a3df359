"""Tells the format of a contrastive set from a file, a folder or the common start of its files."""

import logging
import re
from pathlib import Path

from fairseq_caar.corpus.contrastive.bawden import bawden_examples
from fairseq_caar.corpus.contrastive.examples import ContrastiveSet
from fairseq_caar.corpus.contrastive.extracted import (
    contrapro_examples,
    lopes_examples,
    parse_annotations,
)
from fairseq_caar.corpus.contrastive.json_lines import read_json_lines
from fairseq_caar.corpus.contrastive.scat import scat_examples
from fairseq_caar.corpus.contrastive.voita import voita_examples
from fairseq_caar.corpus.readers import file_exists
from fairseq_caar.corpus.readers.files import plain_name
from fairseq_caar.corpus.readers.json_text import read_json
from fairseq_caar.errors import InputError

logger = logging.getLogger(__name__)

_ENGLISH_FRENCH = "en", "fr"
_LOPES = re.compile(r"(.+?)(?:\.current|(?:\.c(\d+))?\.context)\.(?:src|trg)")
_CONTRAPRO = re.compile(r"(.+)\.(?:text|context)\.(?:en|de)")
_SCAT = re.compile(r"(.+?)(?:\.context)?\.(?:en|fr)")
_NOT_FOR_TESTING = re.compile(r"(?<=[._])(?:train|valid|dev)(?=\.|$)")


def read_sets(path: Path | str, encoding: str = "utf-8") -> list[ContrastiveSet]:
    """The set that a file belongs to, or all test sets in a folder."""
    path = Path(path)
    found = [_read(file, encoding) for file in (_members(path) if path.is_dir() else [path])]
    # Lopes' text is found twice if its JSON file lies beside it, and that reading comes last.
    sets = list({test.name: test for test in found}.values())
    for test in sets:
        if not test.examples:
            raise InputError(f"{test.name} holds no examples; check the path")
    return sets


def scat_prefix(path: Path) -> Path | None:
    """The common start of SCAT's four files, given that or one of them."""
    match = _SCAT.fullmatch(plain_name(path))
    prefix = path.with_name(match[1]) if match else path
    return prefix if file_exists(Path(f"{prefix}.context.fr")) else None


def sets_in(folder: Path) -> list[Path]:
    """One name for each set in a folder."""
    found = set()
    for file in folder.iterdir():
        name = plain_name(file)
        if name.startswith("."):
            continue
        if name.lower().endswith((".json", ".jsonl", ".ndjson")):
            found.add(folder / name)
        elif lopes := _LOPES.fullmatch(name):
            found.add(folder / lopes[1])
        elif _SCAT.fullmatch(name) and (prefix := scat_prefix(file)):
            found.add(prefix)
    return sorted(found)


def _members(folder: Path) -> list[Path]:
    found = sets_in(folder)
    if not found:
        inner = sorted(str(path) for path in folder.iterdir() if path.is_dir() and sets_in(path))
        cure = f"name one of {', '.join(inner)}" if inner else "see docs/contrast.md for formats"
        raise InputError(f"{folder} holds no contrastive set; {cure}")
    names = {path.name for path in found}
    spare = [
        path
        for path in found
        if _NOT_FOR_TESTING.search(path.name) and _NOT_FOR_TESTING.sub("test", path.name) in names
    ]
    if spare:
        logger.info("%s: leaving out %s", folder, ", ".join(path.name for path in spare))
    return sorted(set(found) - set(spare), key=lambda path: (".json" in path.suffix, path))


def _read(path: Path, encoding: str) -> ContrastiveSet:
    name = plain_name(path)
    if name.lower().endswith((".jsonl", ".ndjson")):
        return ContrastiveSet(str(path), read_json_lines(path, encoding))
    if name.lower().endswith(".json"):
        return _read_published_json(path, encoding)
    lopes = _LOPES.fullmatch(name) if file_exists(path) else None
    prefix = path.with_name(lopes[1]) if lopes else path
    if lopes or file_exists(Path(f"{prefix}.current.src")):
        window = int(lopes[2]) if lopes and lopes[2] else None
        examples = lopes_examples(prefix, window, (), encoding)
        return ContrastiveSet(str(prefix), examples, _ENGLISH_FRENCH)
    if scat := scat_prefix(path):
        return ContrastiveSet(str(scat), scat_examples(scat), _ENGLISH_FRENCH)
    contrapro = _CONTRAPRO.fullmatch(name)
    annotations = path.parent / f"{contrapro[1] if contrapro else name}.json"
    if contrapro or file_exists(annotations):
        return _read_published_json(annotations, encoding)
    problem = "is not a contrastive set" if file_exists(path) else "does not exist"
    raise InputError(
        f"{path} {problem}; give a .jsonl file, or a file or folder of Bawden's, Voita's or "
        "Lopes' sets, ContraPro or SCAT. For parallel documents, add --cxmi"
    )


def _read_published_json(path: Path, encoding: str) -> ContrastiveSet:
    value = read_json(path, encoding)
    first = value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else {}
    if isinstance(value, dict) and all(isinstance(block, dict) for block in value.values()):
        return ContrastiveSet(str(path), bawden_examples(value, path), _ENGLISH_FRENCH)
    if "dst" in first:
        return ContrastiveSet(str(path), voita_examples(value, path), ("en", "ru"))
    if "errors" not in first:
        raise InputError(
            f"{path} is not laid out like Bawden's, Voita's or ContraPro's JSON; "
            "write a set of your own as .jsonl, one example a line"
        )
    annotations = parse_annotations(value, path)
    prefix = path.with_name(Path(plain_name(path)).stem)
    if file_exists(Path(f"{prefix}.text.en")):
        examples = contrapro_examples(prefix, annotations, encoding)
        return ContrastiveSet(str(path), examples, ("en", "de"))
    for folder in filter(Path.is_dir, (path.parent, path.parent / "extracted")):
        for lopes in sets_in(folder):
            if file_exists(Path(f"{lopes}.current.src")):
                examples = lopes_examples(lopes, None, annotations, encoding)
                return ContrastiveSet(str(lopes), examples, _ENGLISH_FRENCH)
    raise InputError(
        f"{path} holds no context; run the set's own script, so that {prefix.name}.text.en and "
        f"{prefix.name}.context.en (or NAME.current.src and NAME.context.src) lie beside it"
    )
