"""WMT's SGML, and IWSLT's XML and train.tags files.

All three have a file a side, and none is reliably well-formed, so no XML parser reads them.
"""

import html
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fairseq_caar.corpus.readers.files import read_lines, read_whole
from fairseq_caar.corpus.readers.records import Pair, Segment
from fairseq_caar.errors import InputError

_TAG = re.compile(
    r"<!--(?:(?!<!--).)*?-->|<(/?(?:doc|p|seg))(\s[^<>]*?)?(/?)>", re.IGNORECASE | re.DOTALL
)
_ATTRIBUTE = re.compile(r"""(?<![\w:])([\w:]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""")
_ESCAPED = re.compile(
    r"<!\[CDATA\[((?:(?!<!\[CDATA\[).)*?)]]>|&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[\da-fA-F]+);", re.S
)
_METADATA = re.compile(
    r"\s*</?(doc|url|keywords|speaker|talkid|title|description|reviewer|translator|transcript)"
    r"(\s[^>]*)?/?>([^<]*)"
)


def sgml_segments(path: Path, encoding: str, system: str | None = None) -> list[Segment]:
    """The `<seg>`s of one system or translator (`sysid`): the named one, else the first."""
    text = read_whole(path, encoding)
    systems: dict[str, list[Segment]] = {}
    document: dict[str, str] = {}
    documents = paragraphs = position = 0
    line = 1
    opened: re.Match[str] | None = None
    for tag in _TAG.finditer(text):
        name = (tag[1] or "").lower()
        if not name or (opened and name in ("p", "/p")):
            continue
        if opened and name != "/seg":
            break
        if not opened:
            line += text.count("\n", position, tag.start())
            position = tag.start()
        if name == "doc":
            documents += 1
            document = {"docid": str(documents)} | _attributes(tag[2])
        elif name == "/doc":
            document = {}
        elif name == "p":
            paragraphs += 1
        elif name == "seg" and not tag[3]:
            opened = tag
        elif name in ("seg", "/seg"):
            content = _unescape(text[opened.end() : tag.start()]) if opened else ""
            paragraph = str(paragraphs) if paragraphs else None
            segment = Segment(one_line(content), line, document.get("docid"), paragraph)
            systems.setdefault(document.get("sysid", ""), []).append(segment)
            opened = None
    if opened:
        raise InputError(f"{path}, line {line}: this <seg> is never closed; add its </seg>")
    if not systems:
        raise InputError(f"{path} has no <seg> elements; check the file, or give its --format")
    if system is not None and system not in systems:
        raise InputError(f"{path} has no sysid {system!r}; choose from {', '.join(systems)}")
    return systems[next(iter(systems)) if system is None else system]


def tagged_segments(path: Path, encoding: str) -> Iterator[Segment]:
    """The text lines of a train.tags file. A talk opens with `<doc>` or `<url>`."""
    talks, talk, has_text = 1, None, False
    held: list[Segment] = []  # blank lines count only if something follows
    for number, line in enumerate(read_lines(path, encoding), 1):
        tag = _METADATA.match(line)
        if tag is None:
            has_text = True
            held.append(Segment(_unescape(line).strip(), number, talk or str(talks)))
            if held[-1].text:
                yield from held
                held.clear()
            continue
        yield from held
        held.clear()
        if tag[1] in ("doc", "url", "talkid") and has_text:
            talks, talk, has_text = talks + 1, None, False
        if tag[1] == "talkid":
            talk = tag[3].strip()


def pair_documents(
    sources: Iterable[Segment], targets: Iterable[Segment], source_name: object, target_name: object
) -> Iterator[Pair]:
    """Match the sides' documents by id, whatever their order."""
    source_documents, target_documents = _by_document(sources), _by_document(targets)
    for documents, others, name, other_name in (
        (source_documents, target_documents, source_name, target_name),
        (target_documents, source_documents, target_name, source_name),
    ):
        for document, segments in documents.items():
            found = len(others.get(document, ()))
            if found != len(segments):
                raise InputError(
                    f"{name}, line {segments[0].line}: document {document} has {len(segments)} "
                    f"segments, but {found} in {other_name}; the two must match segment for segment"
                )
    translations = {document: iter(segments) for document, segments in target_documents.items()}
    in_order = sorted((s for run in source_documents.values() for s in run), key=lambda s: s.line)
    for segment in in_order:
        yield Pair(segment.text, next(translations[segment.document]).text, *segment[1:])


def one_line(text: str) -> str:
    """Undo the wrapping and indentation of a text in markup or in a table's cell."""
    return " ".join(part.strip() for part in text.strip().split("\n"))


def _by_document(segments: Iterable[Segment]) -> dict[str | None, list[Segment]]:
    documents: dict[str | None, list[Segment]] = {}
    for segment in segments:
        documents.setdefault(segment.document, []).append(segment)
    return documents


def _attributes(text: str | None) -> dict[str, str]:
    return {
        name.lower(): _unescape("".join(value)) for name, *value in _ATTRIBUTE.findall(text or "")
    }


def _unescape(text: str) -> str:
    """Resolve XML's own entities only: a bare `&`, as in `S&P`, is text."""
    return _ESCAPED.sub(lambda m: html.unescape(m[0]) if m[1] is None else m[1], text)
