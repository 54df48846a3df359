import csv
import re
import shutil
import unicodedata
from pathlib import Path

import pytest

from fairseq_caar.cli import main
from fairseq_caar.corpus.sentence_alignment.outputs import write_corpus
from fairseq_caar.corpus.sentence_alignment.pairs import Pair

EXAMPLE = Path(__file__).parents[2] / "examples/uzbek_english"


@pytest.fixture(autouse=True)
def example(tmp_path, monkeypatch):
    for lang in ("uz", "en"):
        shutil.copytree(EXAMPLE / lang, tmp_path / lang)
    monkeypatch.chdir(tmp_path)


def align(*options, inputs=("uz", "en"), out="out/books"):
    return main(["align", "-s", "uz", "-t", "en", *inputs, "--out", out, *options])


def lines(suffix):
    return Path(f"out/books.{suffix}").read_text("utf-8").splitlines()


def written(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_two_folders_become_a_line_aligned_corpus():
    assert align() == 0
    pairs = dict(zip(lines("uz"), lines("en"), strict=True))
    assert len(pairs) == len(lines("docids")) == len(lines("paragraphs")) == 25
    assert pairs["Havo salqin edi."] == "The air was cool."
    assert pairs["Aʼzo boʻlish bepul."] == "Membership is free."
    assert pairs["Bobom bizni doim bekatda kutib oladi. Buvim esa uyda osh damlaydi."] == (
        "Grandfather always meets us at the station, while Grandmother cooks pilaf at home."
    )


def test_only_breaks_on_both_sides_separate_paragraphs():
    align()
    numbers = [int(paragraph.removeprefix("library:")) for paragraph in lines("paragraphs")[14:]]
    assert numbers == [1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 4]


def test_a_passage_on_one_side_is_reported_and_parts_its_neighbours():
    align()
    (row,) = csv.DictReader(lines("doubtful.tsv"), delimiter="\t")
    assert (row["document"], row["reason"], row["target_line"]) == ("library", "target only", "7")
    assert row["target"].startswith("(Translator's note")
    assert not any("Translator" in line for line in lines("en"))
    assert lines("docids") == ["garden"] * 14 + ["library"] * 7 + ["library#2"] * 4


def test_prepare_takes_the_pairs_with_their_paragraphs_and_word_links():
    pytest.importorskip("eflomal")
    assert align("--word-align", inputs=("uz/garden.txt", "en/garden.txt")) == 0
    assert len(lines("align")) == 14
    corpus = "out/books,alignments=out/books.align"
    options = ["--bpe-merges", "20", "--max-ratio", "0", "--workers", "1", "--out", "data"]
    assert main(["prepare", "-s", "uz", "-t", "en", "--train", corpus, *options]) == 0
    assert "".join(Path("data/train.paragraphs").read_text().split()) == "12222333456666"
    assert Path("data/train.align.uz-en.bin").stat().st_size > 0


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.rstrip("\n"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: text.replace("Nodira bilan", "Nodira\u2028bilan").replace("air ", "air\x85"),
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: re.sub("(?<=[OoGg])ʻ", "’", text),
    ],
)
def test_the_way_a_file_was_saved_or_typed_changes_nothing(save):
    align(out="clean/books")
    for path in Path().glob("??/*.txt"):
        path.write_bytes(save(path.read_text("utf-8")).encode())
    align()
    assert written() == written("clean")


def test_another_encoding_is_refused_until_it_is_named(capsys):
    for path in Path().glob("??/*.txt"):
        path.write_text(path.read_text("utf-8"), "utf-16")
    assert align() == 1
    assert re.search("garden.txt, line 1.*--encoding", capsys.readouterr().err)
    assert not Path("out").exists()
    assert align("--encoding", "utf-16") == 0


def test_names_may_carry_the_language_and_files_without_a_partner_are_named(caplog):
    Path("uz/garden.txt").rename("uz/garden_uz.txt")
    Path("en/garden.txt").rename("en/garden.en")
    Path("en/library.txt").unlink()
    Path("en/.DS_Store").write_bytes(b"\0\xff")
    assert align() == 0
    assert set(lines("docids")) == {"garden"}
    assert "library.txt has no namesake" in caplog.text


def test_earlier_output_is_replaced_only_on_request_and_leaves_nothing_stale(capsys):
    align()
    Path("out/books.align").write_text("0-0\n")
    assert align() == 1
    assert "--overwrite" in capsys.readouterr().err
    assert align("--overwrite") == 0
    assert "books.align" not in written()


def test_an_input_is_never_overwritten(capsys):
    for lang in ("uz", "en"):
        shutil.copy(f"{lang}/garden.txt", f"book.{lang}")
    assert align("--overwrite", inputs=("book.uz", "book.en"), out="book") == 1
    assert "is an input" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (("uz", "en/garden.txt"), "two files or two folders"),
        (("uz", "uz"), "both sides"),
        (("uz/garden.txt", "absent.txt"), "absent.txt does not exist"),
        (("uz/garden.txt", "empty.txt"), "has a sure partner"),
        (("uz/garden.txt", "other.txt"), "do not match"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(inputs, message, capsys):
    Path("empty.txt").touch()
    Path("other.txt").write_text(f"No. Oh. Hm. {'La ' * 300}la.\n\n" * 4)
    assert align(inputs=inputs) == 1
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


def test_short_unrelated_texts_that_fit_by_luck_draw_a_warning(caplog):
    align(inputs=("uz/garden.txt", "en/library.txt"))
    assert "much of the text found no partner" in caplog.text


def test_the_report_keeps_text_from_becoming_a_formula(tmp_path):
    pairs = [Pair("a", "b", 0, (1, 1), 1, None), Pair("- Who?", "=1+1", 1, (2, 2), 0.1, "doubtful")]
    write_corpus({"talk": pairs}, tmp_path / "x", ("en", "fr"), links=False)
    assert (tmp_path / "x.doubtful.tsv").read_text().endswith("\t'- Who?\t'=1+1\n")
