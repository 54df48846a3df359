"""Line mode, with a stand-in model that shouts and counts the earlier sentences it could see."""

import gzip
import io
import itertools
import os
import tracemalloc

import pytest

from fairseq_caar.corpus.translating import SENTENCES_AT_ONCE
from fairseq_caar.corpus.translating.lines import LineSource, translate_lines
from fairseq_caar.errors import InputError


class Shouter:
    def __init__(self):
        self.document, self.position, self.largest_call = None, 0, 0

    def __call__(self, lines):
        self.largest_call = max(self.largest_call, len(lines))
        translations = []
        for document, text, *_ in lines:
            self.position = self.position + 1 if document == self.document else 0
            self.document = document
            translations.append(f"{text.upper()}{self.position}")
        return translations


def translate(origin, **options):
    out = io.BytesIO()
    origin = io.BytesIO(origin) if isinstance(origin, bytes) else origin
    translate_lines(LineSource(origin, "en", **options), Shouter(), out)
    return out.getvalue().decode()


@pytest.mark.parametrize(
    ("format", "text", "expected"),
    [
        ("auto", "", ""),
        ("auto", "\na\nb\n \n\nc\n\n", "\nA0\nB1\n\n\nC0\n\n"),
        ("auto", "\ufeffa\r\nb\r\n\r\nc", "A0\nB1\n\nC0\n"),
        ("auto", "a\nb\u2028c\x85d\re\n", "A0\nB\u2028C\x85D\rE1\n"),
        ("auto", "<d>\na\n\nb\n<d>\nc\n", "<d>\nA0\n\nB1\n<d>\nC0\n"),
        ("lines", "a\nb\n\n", "A0\nB0\n\n"),
        ("paragraphs", "a\n\nb\n\n\nc\n", "A0\n\nB1\n\n\nC0\n"),
        ("joined", "a _eos b\nc\n", "A0 _eos B1\nC0\n"),
    ],
)
def test_each_line_gives_one_line_from_a_stream_or_a_file(format, text, expected, tmp_path):
    (tmp_path / "text.gz").write_bytes(gzip.compress(text.encode()))
    assert translate(text.encode(), format=format) == expected
    assert translate(tmp_path / "text.gz", format=format) == expected


def test_with_docids_an_empty_line_stays_empty_and_ends_nothing(tmp_path):
    (tmp_path / "ids").write_text("x\nx\nx\ny\n")
    assert translate(b"a\n\nb\nc\n", docids=tmp_path / "ids") == "A0\n\nB1\nC0\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "doc_id,en,fr\n1,a,x\n1,b,y\n2,c,z\n"),
        (
            "t.sgm",
            '<srcset><doc docid="1">\n<seg id="1">a</seg>\n<seg id="2">b</seg>\n</doc>\n'
            '<doc docid="2">\n<seg id="1">c</seg>\n</doc></srcset>\n',
        ),
    ],
)
def test_a_structured_file_gives_a_line_for_each_segment(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    assert translate(tmp_path / name) == "A0\nB1\nC0\n"


def test_another_encoding_is_refused_until_it_is_named():
    with pytest.raises(InputError, match=r"standard input, line 2.*--encoding"):
        translate(b"a\n\xe9\n")
    assert translate(b"a\n\xe9\n", encoding="cp1252") == "A0\nÉ1\n"


def test_a_fault_late_in_a_file_is_found_before_anything_is_written(tmp_path):
    (tmp_path / "text").write_text("a\n" * 3000)
    (tmp_path / "ids").write_text("x\n" * 2999)
    out = io.BytesIO()
    with pytest.raises(InputError, match="has 2999 lines"):
        translate_lines(LineSource(tmp_path / "text", docids=tmp_path / "ids"), Shouter(), out)
    assert not out.getvalue()


def test_a_long_document_is_translated_in_bounded_parts_that_share_context():
    model, out = Shouter(), io.BytesIO()
    translate_lines(LineSource(io.BytesIO(b"a\n" * 2500)), model, out)
    assert out.getvalue().decode().split() == [f"A{i}" for i in range(2500)]
    assert model.largest_call <= SENTENCES_AT_ONCE


def test_a_line_is_answered_before_the_next_is_sent():
    reading, writing = os.pipe()
    to_send = [b"c\n", b"\n", b"b\n"]

    class Conversation(io.BytesIO):
        def write(self, answer):
            if to_send:
                os.write(writing, to_send.pop())
            else:
                os.close(writing)
            return super().write(answer)

    os.write(writing, b"a\n")
    out = Conversation()
    with os.fdopen(reading, "rb") as stream:
        translate_lines(LineSource(stream), Shouter(), out)
    assert out.getvalue() == b"A0\nB1\n\nC0\n"


class Endless(io.RawIOBase):
    """So many lines, made as they are asked for."""

    def __init__(self, count, document_size):
        self.sent = 0
        self._lines = (
            b"line %d\n" % n + b"\n" * ((n + 1) % document_size == 0) for n in range(count)
        )

    def readinto1(self, buffer):
        data = b"".join(itertools.islice(self._lines, 100))
        self.sent += 100
        buffer[: len(data)] = data
        return len(data)


@pytest.mark.parametrize("document_size", [3, 10**9], ids=["many documents", "one document"])
def test_memory_stays_flat_and_the_first_lines_appear_before_the_input_ends(document_size):
    def peak_memory(count):
        source, sent_at_first_write = Endless(count, document_size), []

        class Out(io.BytesIO):
            def write(self, _):
                if not sent_at_first_write:
                    sent_at_first_write.append(source.sent)

        tracemalloc.start()
        try:
            translate_lines(LineSource(source), Shouter(), Out())
            assert sent_at_first_write[0] < 2 * SENTENCES_AT_ONCE
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_memory(3_000) * 1.2 > peak_memory(15_000)


def test_very_long_lines_are_not_held_by_the_thousand():
    model = Shouter()
    translate_lines(LineSource(io.BytesIO((b"a" * 400_000 + b"\n") * 9)), model, io.BytesIO())
    assert model.largest_call == 3
