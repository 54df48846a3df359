"""WMT's XML (2021 on) and TMX. Both hold all their languages in one well-formed file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lxml import etree

from fairseq_caar.corpus.languages import primary_language
from fairseq_caar.corpus.readers.files import open_binary
from fairseq_caar.corpus.readers.mteval import one_line
from fairseq_caar.corpus.readers.records import Segment, Side
from fairseq_caar.errors import InputError

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_TMX_FORMATTING = {"bpt", "ept", "it", "ph", "ut"}  # these hold the original's markup, not text


def wmt_segments(
    path: Path, encoding: str, side: Side, language: str | None, system: str | None
) -> Iterator[Segment]:
    """The `<src>`, or the `<ref>` or `<hyp>` of the named translator or system, else the first."""
    for number, document in enumerate(_elements(path, encoding, "doc"), 1):
        name = document.get("id", str(number))
        kinds = ("src", "ref") if side == "source" else ("ref", "src")
        if system is not None:
            kinds = ("ref", "hyp")
        elif language is None:
            kinds = (kinds[0], kinds[0])
        offered = [v for kind in kinds for v in document.iterfind(f"{{*}}{kind}")]
        versions = [
            version
            for version in offered
            if (language is None or _speaks(version.get("lang", language), language))
            and system in (None, _author(version))
        ]
        if not versions and document.get("testsuite"):
            continue  # test suites ride along in the official files, without references
        if not versions:
            wanted = " ".join(filter(None, (system, language, side)))
            choices = ", ".join(f"{_author(v) or ''} {v.get('lang')}".strip() for v in offered)
            raise InputError(
                f"{path}, line {document.sourceline}: document {name} has no {wanted} text; "
                f"choose from what it has ({choices})"
            )
        if not document.get("testsuite"):
            yield from _version_segments(path, versions[0], name, document.get("domain"))


def tmx_units(path: Path, encoding: str, languages: Sequence[str]) -> Iterator[list[Segment]]:
    """Each translation unit's text in each language, empty where it has none."""
    seen: set[str] = set()
    for unit in _elements(path, encoding, "tu"):
        variants = {
            variant.get(_XML_LANG) or variant.get("lang", ""): variant.find("{*}seg")
            for variant in reversed(unit.findall("{*}tuv"))
        }
        seen.update(variants)
        texts = []
        for language in languages:
            codes = [code for code in variants if code.lower() == language.lower()]
            codes = codes or [code for code in variants if _speaks(code, language)]
            element = variants[codes[-1]] if codes else None
            texts.append("" if element is None else one_line(_text(path, element)))
        yield [Segment(text, unit.sourceline) for text in texts]
    for language in languages:
        if not any(_speaks(code, language) for code in seen):
            raise InputError(
                f"{path} has no text in {language}; choose from {', '.join(sorted(seen))}"
            )


def _version_segments(
    path: Path, version: etree._Element, document: str, domain: str | None
) -> Iterator[Segment]:
    paragraphs = {paragraph: str(n) for n, paragraph in enumerate(version.iter("{*}p"), 1)}
    for seg in version.iter("{*}seg"):
        text = one_line(_text(path, seg))
        yield Segment(text, seg.sourceline, document, paragraphs.get(seg.getparent()), domain)


def _author(version: etree._Element) -> str | None:
    return version.get("translator") or version.get("system")


def _speaks(code: str, language: str) -> bool:
    return primary_language(code) == primary_language(language)


def _text(path: Path, element: etree._Element) -> str:
    parts = [element.text or ""]
    for child in element:
        if child.tag is etree.Entity:
            raise InputError(
                f"{path}, line {element.sourceline}: the entity {child.text} is not expanded; "
                "write its text in its place"
            )
        if child.tag.rpartition("}")[2] not in _TMX_FORMATTING:
            parts.append(_text(path, child))
        parts.append(child.tail or "")
    return "".join(parts)


def _elements(path: Path, encoding: str, name: str) -> Iterator[etree._Element]:
    """Stream the elements of one name, and forget each after use."""
    found = False
    with open_binary(path) as stream:
        try:
            for _, element in etree.iterparse(
                stream,
                tag=f"{{*}}{name}",
                encoding=None if encoding == "utf-8" else encoding,  # else as the file declares
                resolve_entities=False,
                no_network=True,
                remove_comments=True,
                remove_pis=True,
            ):
                found = True
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
        except (etree.XMLSyntaxError, LookupError) as error:
            raise InputError(
                f"{path} is not well-formed XML ({error}); mend it there, or check --encoding"
            ) from error
    if not found:
        raise InputError(f"{path} has no <{name}> elements; check the file, or give its --format")
