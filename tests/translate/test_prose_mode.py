"""Prose mode, with a stand-in model that shouts."""

import gzip
import os
from pathlib import Path

import pytest

from fairseq_caar.corpus.translating import SENTENCES_AT_ONCE
from fairseq_caar.corpus.translating.documents import plan, translate_documents
from fairseq_caar.errors import InputError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in/part").mkdir(parents=True)
    Path("in/a.txt").write_bytes(b"One. Two.\r\n\r\n  - Three")
    Path("in/empty.txt").touch()
    Path("in/part/b.md.gz").write_bytes(gzip.compress(b"# Four\n"))


def run(source="in", out="out", overwrite=False, fail_at=None):
    seen = []

    def shout(lines):
        if any(line.text == fail_at for line in lines):
            raise KeyboardInterrupt
        seen.extend(line[:2] for line in lines)
        return [line.text.upper() for line in lines]

    jobs = plan(Path(source), Path(out), "utf-8", overwrite)
    translate_documents(jobs, "utf-8", ("en", "fr"), shout)
    return seen


def files(folder="out"):
    paths = filter(Path.is_file, Path(folder).rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_each_file_is_one_document_and_keeps_its_name_and_layout():
    documents = [document for document, _ in run()]
    assert documents[0] == documents[1] == documents[2] != documents[3]
    assert files() == {
        "a.txt": b"ONE. TWO.\r\n\r\n  - THREE",
        "empty.txt": b"",
        "part/b.md": b"# FOUR\n",
    }


def test_an_interrupted_run_leaves_whole_files_and_resumes_with_the_rest():
    Path("in/long.txt").write_text("More. " * (SENTENCES_AT_ONCE + 500) + "Stop.")
    with pytest.raises(KeyboardInterrupt):
        run(fail_at="Stop.")
    assert set(files()) == {"a.txt", "empty.txt"}
    assert {text for _, text in run()} == {"More.", "Stop.", "Four"}
    run(out="unbroken")
    assert files() == files("unbroken")


def test_a_finished_file_is_redone_only_on_request_and_a_stale_one_is_named(caplog):
    run("in/a.txt")
    os.utime("out/a.txt", (0, 0))
    assert run("in/a.txt") == []
    assert "in/a.txt is newer" in caplog.text
    assert len(run("in/a.txt", overwrite=True)) == 3


def test_output_inside_the_input_folder_is_not_translated_again():
    run(out="in/fr")
    assert run(out="in/fr") == []


@pytest.mark.parametrize(("source", "out"), [("in", "in"), ("in/a.txt", "in"), ("in", "link")])
def test_input_is_never_overwritten(source, out):
    Path("link").symlink_to("in")
    with pytest.raises(InputError, match="is an input"):
        run(source, out, overwrite=True)


def test_an_unreadable_file_is_named_before_any_is_translated():
    Path("in/z.txt").write_bytes(b"Fine.\nCaf\xe9.")
    with pytest.raises(InputError, match=r"z\.txt, line 2.*--encoding"):
        run()
    assert not Path("out").exists()
