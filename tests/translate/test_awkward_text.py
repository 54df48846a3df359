"""Whatever the text, a real model gives one line for each line, and drops nothing in silence."""

import io
import subprocess
import sys

import pytest
import torch

from fairseq_caar import Translator
from fairseq_caar.cli import main
from fairseq_caar.errors import InputError
from tests.support import interactive

AWKWARD = [
    "नमस्ते दुनिया 🙂 你好",
    "<unk>",
    "</s> I am tired. </s>",
    "<pad> <s>",
    "@@",
    "tired@@ @@ .",
    "I am tired. _eos I am tired.",
    "<d>",
    "I am\u2028tired\x85now\rand\x0cthen",
    "." * 40,
]
BLANK = ["", " \t ", "\u00a0\u3000", "\x01\u200b"]


@pytest.fixture
def translate(toy_checkpoint, monkeypatch, capsysbinary):
    def run(text):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        assert main(["translate", "--model", str(toy_checkpoint), "--beam", "1"]) == 0
        return capsysbinary.readouterr().out.decode()

    return run


def test_each_awkward_line_gives_one_line_and_shifts_no_other(toy, translate, caplog):
    assert translate("") == ""
    last = toy.documents["test"][0][0]
    lines = translate("\n".join([*AWKWARD, *BLANK, last.english])).splitlines()
    assert lines[len(AWKWARD) :] == [*[""] * len(BLANK), last.french]
    assert all(lines[: len(AWKWARD)])
    assert caplog.text.count("the model does not know") == 1


def test_written_symbols_are_text_to_fairseq_interactive_too(toy, toy_checkpoint):
    lines = ["</s> .", "<pad>", "<s> <unk> @@"]
    for flags in ("", "--pretokenized"):
        output = interactive(
            toy.data, toy_checkpoint, lines, f"--buffer-size 9 --max-len-b 5 {flags}"
        )
        assert len(output.translations) == len(lines) and all(output.translations)


@pytest.fixture(scope="module")
def short_sighted(toy_checkpoint, tmp_path_factory):
    """The model, with room for only 24 tokens."""
    state = torch.load(toy_checkpoint, weights_only=True)
    state["cfg"]["model"] |= {"max_source_positions": 24, "max_target_positions": 36}
    path = tmp_path_factory.mktemp("short") / "model.pt"
    torch.save(state, path)
    return Translator.load(path, beam=2, compute_dtype="fp32")


def test_a_line_beyond_the_models_limit_is_translated_whole(toy, short_sighted):
    document = max(toy.documents["test"], key=len)
    line = " ".join(sentence.english for sentence in document)
    assert len(line.split()) > 24
    assert short_sighted.translate([[line]]) == [[" ".join(each.french for each in document)]]


@pytest.mark.parametrize("line", ["tired " * 70, "z" * 70, "tired, " * 30 + "你" * 30])
def test_the_model_reads_all_of_a_long_line_without_sentences(short_sighted, monkeypatch, line):
    stream, read = short_sighted.stream(), []
    batch = stream._reader.batch
    monkeypatch.setattr(
        stream._reader, "batch", lambda pieces: batch(read.extend(pieces) or pieces)
    )
    assert len(stream.translate([(0, line)])) == 1
    assert max(len(piece.subwords) for piece in read) < 24
    subwords = (subword.removesuffix("@@") for piece in read for subword in piece.subwords)
    assert "".join(subwords) == line.replace(" ", "")


def test_the_translator_refuses_a_line_over_the_stated_limit(short_sighted):
    with pytest.raises(InputError, match="limit of 1,000,000"):
        short_sighted.translate([["a" * 1_000_001]])


def test_a_reader_that_stops_early_ends_the_command_quietly(toy, toy_checkpoint):
    """As in `caar translate | head -1`."""
    command = [sys.executable, "-m", "fairseq_caar", "translate", "--model", str(toy_checkpoint)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    first = toy.documents["test"][0][0]
    with subprocess.Popen(command, encoding="utf-8", **pipes) as process:
        print(first.english, file=process.stdin, flush=True)
        assert process.stdout.readline() == f"{first.french}\n"
        process.stdout.close()
        print(first.english, file=process.stdin, flush=True)
        assert process.wait() == 141
        assert not [line for line in process.stderr if not line.startswith("translating")]


def test_typeset_text_is_translated_like_typed_text(toy, translate, caplog):
    first = toy.documents["test"][0][0]
    wide = first.english.replace(".", "．")
    assert translate(f"{wide[0]}\u00ad{wide[1:]}") == f"{first.french}\n"
    assert "does not know" not in caplog.text
