import io
from itertools import groupby
from pathlib import Path

import pytest

from fairseq_caar.corpus.readers import (
    Columns,
    Corpus,
    find_corpus,
    read_pairs,
    read_segments,
    stream_segments,
)
from fairseq_caar.errors import InputError

TWO_DOCUMENTS = [[("a", "A"), ("b", "B")], [("c", "C")]]


def documents(name, **options):
    pairs = read_pairs(find_corpus(Path(name), "en", "fr", **options), "en", "fr")
    return [[pair[:2] for pair in run] for _, run in groupby(pairs, lambda pair: pair.document)]


def sgml(*docs):
    return "".join(
        f'<DOC docid="{name}">\n' + "".join(f"<seg id=1> {s} </seg>\n" for s in texts) + "</DOC>\n"
        for name, texts in docs
    )


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("a\nb\n\nc\n", "auto"),
        ("\na\nb\n \n\nc\n\n", "auto"),
        ("<d>\r\na\r\nb\r\n<d>\r\nc", "auto"),
        ("a\n\nb\n\n\nc\n", "paragraphs"),
        ("a _eos b\nc\n", "joined"),
        (
            "<url>u</url>\n<talkid>1</talkid>\na\nb\n<url>v</url>\n<title>t</title>\nc\n",
            "iwslt-tags",
        ),
        (
            '<doc docid="1">\n<url>u</url>\n a \n b \n</doc>\n<doc id="2">\n c \n</doc>\n',
            "iwslt-tags",
        ),
    ],
)
def test_each_way_to_mark_documents_in_lines_gives_the_same_documents(write, text, format):
    write("x.en", text)
    write(
        "x.fr",
        "".join(
            line if "<" in line else line.translate(str.maketrans("abc", "ABC"))
            for line in io.StringIO(text)
        ),
    )
    assert documents("x", format=format) == TWO_DOCUMENTS


def test_with_docids_a_blank_line_is_a_sentence(write):
    write("x.en", "a\n\nc\n")
    write("x.fr", "A\n\nC\n")
    write("x.docids", "1\n1\n2\n")
    assert documents("x") == [[("a", "A"), ("", "")], [("c", "C")]]


def test_a_blank_line_on_one_side_shifts_nothing_and_marks_nothing(write):
    corpus = Corpus(write("x.en", "a\n\nc\n\n"), write("x.fr", "A\nB\nC\n\n"))
    pairs = list(read_pairs(corpus, "en", "fr"))
    assert [pair[:2] for pair in pairs[:3]] == [("a", "A"), ("", "B"), ("c", "C")]
    assert {pair.document for pair in pairs} == {None}


def test_blank_lines_after_the_end_of_one_file_are_ignored(write):
    write("x.en", "a\nb\nc\n\n \n")
    write("x.fr", "A\nB\nC\n")
    write("x.docids", "1\n1\n2\n\n")
    assert documents("x") == TWO_DOCUMENTS


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x.fr": "A\nB\n"}, "x.fr has 2 lines but x.en has 3"),
        ({"x.en": "a\nb\nc\n\n", "x.fr": "A\nC\n\n"}, "x.fr has 3 lines but x.en has 4"),
        ({"x.docids": "1\n1\n2\n2\n"}, "x.docids has 4 lines but x.en has 3"),
        ({"x.docids": "1\n\n2\n"}, "x.docids, line 2: no document id"),
        ({"x.en": "a\n\nb\n\nc\n", "x.fr": "A\n\nB\nC\n\n"}, "part at line 4: it is blank in x.en"),
        ({"x.en": "<d>\na\n<d>\n", "x.fr": "<d>\n<d>\nA\n"}, "part at line 2: it is <d> in x.fr"),
    ],
)
def test_sides_that_are_out_of_step_are_refused(write, files, message):
    for name, content in ({"x.en": "a\nb\nc\n", "x.fr": "A\nB\nC\n"} | files).items():
        write(name, content)
    with pytest.raises(InputError, match=message):
        documents("x")


def test_a_stream_of_one_side_keeps_its_line_numbers():
    segments = stream_segments(io.BytesIO(b"a\nb\n\n\nc\n"))
    assert [segment[:3] for segment in segments] == [("a", 1, "1"), ("b", 2, "1"), ("c", 5, "2")]


def test_sgml_documents_are_matched_by_id(write):
    write("x-src.en.sgm", sgml(("p", "ab"), ("q", "c")))
    write("x-ref.fr.sgm", sgml(("q", "C"), ("p", "AB")))
    assert documents("x") == TWO_DOCUMENTS


def test_sgml_with_a_missing_segment_is_refused(write):
    write("x-src.en.sgm", sgml(("p", "ab"), ("q", "c")))
    write("x-ref.fr.sgm", sgml(("p", "A"), ("q", "BC")))
    with pytest.raises(InputError, match="line 2: document p has 2 segments, but 1 in x-ref"):
        documents("x")


def test_sgml_keeps_bare_ampersands_and_resolves_entities(write):
    path = write("x.sgm", sgml(("p", ["S&P &copy &amp; 1 < 2 &#233; <![CDATA[&lt;]]>"])))
    assert [segment.text for segment in read_segments(path)] == ["S&P &copy & 1 < 2 é &lt;"]


def test_an_unclosed_segment_is_refused(write):
    with pytest.raises(InputError, match="line 2: this <seg> is never closed"):
        list(read_segments(write("x.sgm", "<doc>\n<seg>a\n<seg>b</seg></doc>")))


def test_wmt_xml_gives_the_chosen_reference_with_paragraphs_and_domain(write):
    path = write(
        "x.xml",
        """<dataset><doc id="d" domain="news">
        <src lang="en"><p><seg>a</seg></p><p><seg>b</seg></p></src>
        <ref lang="fr" translator="A"><p><seg>A</seg></p><p><seg>B</seg></p></ref>
        <ref lang="fr" translator="B"><p><seg>A2</seg></p><p><seg>B2</seg></p></ref>
        </doc><doc id="t" testsuite="x"><src lang="en"><p><seg>c</seg></p></src></doc></dataset>""",
    )
    assert documents(path) == [TWO_DOCUMENTS[0]]
    last = list(read_pairs(Corpus(path, reference="B"), "en", "fr"))[-1]
    assert (last.target, last.document, last.paragraph, last.domain) == ("B2", "d", "2", "news")
    with pytest.raises(InputError, match="no C fr target text"):
        documents(path, reference="C")


def test_tmx_gives_the_text_of_the_two_languages_without_formatting(write):
    path = write(
        "x.tmx",
        """<tmx><body><tu><tuv xml:lang="de"><seg>x</seg></tuv>
        <tuv xml:lang="FR-ca"><seg>A</seg></tuv>
        <tuv xml:lang="en"><seg><bpt>&lt;b></bpt>a <hi>b</hi><ept>&lt;/b></ept></seg></tuv>
        </tu></body></tmx>""",
    )
    assert documents(path) == [[("a b", "A")]]
    with pytest.raises(InputError, match="no text in ru; choose from FR-ca, de, en"):
        list(read_pairs(Corpus(path), "en", "ru"))


def test_xml_entities_are_not_expanded_from_outside(write):
    private = write("private", "private").resolve()
    doctype = f'<!DOCTYPE x [<!ENTITY e SYSTEM "{private.as_uri()}">]>'
    tmx = write("x.tmx", doctype + '<tmx><tu><tuv lang="en"><seg>&e;</seg></tuv></tu></tmx>')
    with pytest.raises(InputError, match="entity &e; is not expanded"):
        documents(tmx)
    talks = write("x.xml", doctype + sgml(("p", ["&e;"])))
    assert [segment.text for segment in read_segments(talks)] == ["&e;"]


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("x.csv", 'doc_id,en,fr\n1,"a",A\n1,b,B\n2,c,C\n', Columns()),
        ("x.csv", "\ufeffExport\r\nFR;Doc ID;EN\r\nA;1;a\r\n;;\r\nB;1;b\r\nC;2;c", Columns()),
        ("x.tsv", "t\tin\tout\n1\ta\tA\n1\tb\tB\n2\tc\tC\n", Columns("in", "out", ("t",))),
        ("x.tsv", "A\ta\tday\t1\tx\nB\tb\tday\t1\nC\tc\tday\t2\n", Columns(2, 1, (3, 4))),
        ("x.tsv", "a\tA\nb\tB\n\t\nc\tC\n", Columns(1, 2)),
        (
            "x.csv",
            "source_language,source,reference,doc_id\nen,a,A,1\nfr,B,b,1\nen,c,C,2\n",
            Columns(),
        ),
        (
            "x.jsonl",
            '{"doc": 1, "src": "a", "tgt": "A"}\n{"doc": 1, "en": "b", "fr": "B"}\n\n'
            '{"doc": 2, "translation": {"en": "c", "fr": "C"}}\n',
            Columns(),
        ),
    ],
)
def test_each_kind_of_table_gives_the_same_documents(write, name, content, columns):
    assert documents(write(name, content), columns=columns) == TWO_DOCUMENTS


def test_quotation_marks_in_tsv_are_text_unless_a_spreadsheet_doubled_them(write):
    path = write("x.tsv", '"Go\t"Va"\n"He said ""no""."\tNon\n')
    expected = [('"Go', '"Va"'), ('He said "no".', "Non")]
    assert documents(path, columns=Columns(1, 2)) == [expected]


def test_a_line_break_inside_a_csv_cell_stays_in_its_row(write):
    assert documents(write("x.csv", 'en,fr\n"a\nb",A\rB\nc,C\n')) == [[("a b", "A B"), ("c", "C")]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.tsv", "a\tA\n", "no header .* --columns source=1,target=2"),
        ("x.csv", "en,fr\na,A\nb, c,B\n", "line 3: 3 cells"),
        ("x.csv", 'en,fr\n"a,A\nb,B\n', "line 2: broken quoting"),
        ("x.csv", "en,fr,doc\na,A,1\nb,B,\n", "line 3: no document id"),
        ("x.csv", "src_lang,tgt_lang,src,tgt\nen,de,a,A\n", "line 2: this row is en-de"),
        ("x.jsonl", '{"en": "a", "fr": "A"}\n{"en": "b"\n', "line 2: not JSON"),
        ("x.jsonl", '{"en": ["a"], "fr": ["A"]}\n', "line 1: column en is missing or is not text"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(write, name, content, message):
    with pytest.raises(InputError, match=message):
        documents(write(name, content))
