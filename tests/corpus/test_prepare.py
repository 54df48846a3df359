import gzip
import io
import resource
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest
from sacremoses import MosesTokenizer
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

from fairseq_caar.corpus.folder import DataFolder
from fairseq_caar.corpus.prepare import parallel, pipeline
from fairseq_caar.corpus.staging import staged_folder


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture
def corpus(write, made_up_lines):
    for seed, name in enumerate(["train.en", "train.fr", "test.en", "test.fr"]):
        lines = made_up_lines(120, seed) if "train" in name else [*made_up_lines(9, seed), "Ünseen"]
        write(name, "\n".join(lines) + "\n")
    write("train.docids", "".join(f"talk{number // 7}\n" for number in range(120)))


def run_stock_tools(flags, escape):
    from fairseq import options
    from fairseq_cli import preprocess

    Path("stock").mkdir()
    tokens = {}
    for name in ("train.en", "train.fr", "test.en", "test.fr"):
        moses = MosesTokenizer(name[-2:])
        lines = Path(name).read_text("utf-8").splitlines()
        tokens[name] = [moses.tokenize(line, escape=escape, return_str=True) for line in lines]
    codes = io.StringIO()
    learn_bpe(io.StringIO("\n".join(tokens["train.en"] + tokens["train.fr"])), codes, 80)
    Path("stock/bpecodes").write_text(codes.getvalue(), "utf-8")
    bpe = BPE(codes)
    for name, lines in tokens.items():
        Path(f"bpe.{name}").write_text("".join(bpe.segment(s) + "\n" for s in lines), "utf-8")
    flags += " -s en -t fr --trainpref bpe.train --testpref bpe.test --destdir stock"
    preprocess.main(options.get_preprocessing_parser().parse_args(flags.split()))
    return {name: data for name, data in contents("stock").items() if name != "preprocess.log"}


@pytest.mark.parametrize(
    ("ours", "stock", "escape"),
    [
        ("--bpe-merges 80", "--joined-dictionary", False),
        ("--bpe-codes stock/bpecodes", "--joined-dictionary", True),
        ("--bpe-codes stock/bpecodes --bpe fastbpe --separate-vocabularies", "", False),
        ("--like stock", "", True),
    ],
)
def test_files_equal_those_of_sacremoses_subword_nmt_and_fairseq_preprocess(
    corpus, run_prepare, ours, stock, escape
):
    expected = run_stock_tools(stock, escape)
    assert run_prepare(f"--train train --test test --max-ratio 0 {ours}")[0] == 0
    assert len(expected) == 11
    assert expected.items() <= contents("data").items()


def test_the_result_does_not_depend_on_batches_or_processes(corpus, run_prepare, monkeypatch):
    flags = "--train train --test test --bpe-merges 40 --max-ratio 1.3"
    run_prepare(f"{flags} --out whole")
    monkeypatch.setattr(parallel, "BATCH_SIZE", 11)
    monkeypatch.setattr(parallel, "_ITEMS_WORTH_PROCESSES", 20)
    run_prepare(f"{flags} --workers 2")
    assert contents("data") == contents("whole")
    Path("train.fr").write_bytes(Path("train.fr").read_bytes()[:-3] + b"\xff\n")
    status, printed = run_prepare(f"{flags} --workers 2 --out broken")
    assert status == 1 and "train.fr, line 120" in printed


def test_files_as_windows_saves_them_give_the_same_folder(corpus, run_prepare, write):
    run_prepare("--train train --test test --out clean")
    for path in [*Path().glob("train.*"), *Path().glob("test.*")]:
        text = unicodedata.normalize("NFD", path.read_text("utf-8")).rstrip("\n")
        text = text.replace(" l", "\u2028l").replace(" t", "\rt").replace(" r", "\x85r")
        write(f"{path}.gz", gzip.compress(("\ufeff" + text.replace("\n", "\r\n")).encode()))
        path.unlink()
    run_prepare("--train train --test test")
    assert contents("data") == contents("clean")


def test_a_dropped_pair_cuts_its_document_and_only_training_is_filtered(
    write, run_prepare, stored_text
):
    write("x.en", "a\nb\n\nc\nd d d\ne e\nf f f f f\ng\n")
    write("x.fr", "A\nB\nlost\nC\nD\nE\nF F F F\nG\n")
    write("x.docids", "talk\n" * 8)
    _, printed = run_prepare("--train x --valid x --max-length 4")
    assert stored_text("train", "en") == ["a", "b", "c", "e e", "g"]
    assert DataFolder("data").document_starts("train", 5).tolist() == [0, 2, 3, 4]
    assert "1 with an empty side, 1 over 4 tokens, 1 with a length ratio over 2" in printed
    assert stored_text("valid", "en")[2:5] == ["", "c", "<unk> <unk> <unk>"]
    assert DataFolder("data").document_starts("valid", 8).tolist() == [0]
    assert "valid: kept 1 with an empty side" in printed


def test_several_corpora_keep_their_boundaries_paragraphs_and_domains(write, run_prepare):
    for name in ("book", "talk", "loose"):
        write(f"{name}.en", "a\nb\nc\n")
        write(f"{name}.fr", "A\nB\nC\n")
    write("book.docids", "1\n1\n1\n")
    write("book.paragraphs", "1\n1\n2\n")
    write("ids", "1\n1\n2\n")
    run_prepare("--train book,domain=novel talk.en,talk.fr,docids=ids,domain=ted loose")
    folder = DataFolder("data")
    assert folder.document_starts("train", 9).tolist() == [0, 3, 5, 6, 7, 8]
    assert folder.paragraph_starts("train", 9).tolist() == [0, 2, 3, 5, 6, 7, 8]
    names, indices = folder.domains("train", 9)
    assert (names, indices.tolist()) == (["novel", "ted"], [0, 0, 0, 1, 1, 1, -1, -1, -1])


def test_several_test_sets_stay_apart_with_their_raw_references(write, run_prepare):
    write("x.tsv", "L'eau, ici.\tWater, here.\n")
    run_prepare("--train x.tsv --test x.tsv x.tsv,split=news x.tsv --columns source=2,target=1")
    for split in ("test", "news", "test1"):
        assert DataFolder("data").references(split) == ["L'eau, ici."]
    assert DataFolder("data").references("train") is None


def test_without_boundaries_it_says_that_context_will_be_unused(corpus, run_prepare, caplog):
    run_prepare("--train test")
    assert "context will be unused" in caplog.text
    assert DataFolder("data").document_starts("train", 10) is None


def test_the_summary_gives_unknown_words_and_overlap(write, run_prepare):
    write("train.csv", "en,fr\na b,A B\nc,C\n")
    write("test.csv", "en,fr\na b,A B\nc,A\nz,A\n")
    _, printed = run_prepare("--train train.csv --test test.csv")
    assert " ".join(printed.splitlines()[2].split()) == "test 3 3 0 4 4 25.000% 0.000% 2"
    assert "overlap with train: 1 of 3 pairs, 2 source sentences" in printed


def test_separate_vocabularies_hold_one_language_each(write, run_prepare, stored_text):
    write("x.csv", "en,fr\n" + "lamp,verre\n" * 2)
    run_prepare("--train x.csv --separate-vocabularies")
    text = DataFolder("data").text_settings()
    assert text.source_codec().encode("lamp") == ["lamp"] == stored_text("train", "en")[:1]
    assert text.target_codec().encode("lamp") == ["l@@", "a@@", "m@@", "p"]


def test_without_fastbpe_the_codes_are_still_applied(corpus, run_prepare, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "fastBPE", None)
    assert run_prepare("--train train --bpe fastbpe")[0] == 0
    assert "fastBPE is not installed" in caplog.text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--train nowhere", "found neither nowhere.en nor a file nowhere"),
        ("--train train.en,lost.fr", "lost.fr does not exist"),
        ("--train train.en,test.fr", "test.fr has 10 lines but train.en has 120"),
        ("--train train.en", "holds one side only"),
        ("--train train --encoding ascii", "not valid ascii"),
        ("--train train --max-length 1", "no pair of train.en passes the filter"),
        ("--train train,colour=red", "unknown key colour"),
        ("--test test", "give --train to learn one, or --like"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(corpus, run_prepare, flags, message):
    before = set(Path().iterdir())
    status, printed = run_prepare(flags)
    assert status == 1 and message in printed
    assert set(Path().iterdir()) == before


def test_only_a_data_folder_is_replaced_and_only_when_asked(corpus, run_prepare, write):
    write("thesis/draft", "mine")
    assert "not a data folder" in run_prepare("--train train --out thesis --overwrite")[1]
    run_prepare("--train train --test test")
    assert "add --overwrite" in run_prepare("--train train")[1]
    assert run_prepare("--train train --overwrite")[0] == 0
    assert not list(Path("data").glob("test.*"))


def test_an_interrupted_run_leaves_the_earlier_folder_whole(corpus, run_prepare, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    run_prepare("--train train")
    before = contents("data"), set(Path().iterdir())
    monkeypatch.setattr(pipeline, "write_manifest", interrupt)
    assert run_prepare("--train test --overwrite")[0] == 130
    assert (contents("data"), set(Path().iterdir())) == before


def test_what_a_killed_run_left_is_cleared(corpus, run_prepare, write):
    write(".data.partial/new/train.docids", "stale\n")
    run_prepare("--train train")
    assert b"stale" not in contents("data")["train.docids"]
    assert not Path(".data.partial").exists()


def test_two_runs_cannot_write_one_folder(corpus, run_prepare):
    with staged_folder(Path("data")):
        assert "another run is writing" in run_prepare("--train train")[1]


def test_prepare_imports_neither_torch_nor_fairseq():
    code = "import sys, fairseq_caar.cli.prepare; assert not {'torch', 'fairseq'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])


@pytest.mark.parametrize("killed", [False, True])
def test_a_run_that_stops_while_replacing_a_folder_does_not_lose_it(
    corpus, run_prepare, monkeypatch, killed
):
    run_prepare("--train train")
    before, rename = contents("data"), Path.rename

    def interrupt(path, target):
        if path.name == "new":
            raise KeyboardInterrupt
        return rename(path, target)

    if killed:
        Path(".data.partial/new").mkdir(parents=True)
        Path("data").rename(".data.partial/old")
    monkeypatch.setattr(Path, "rename", interrupt)
    assert run_prepare("--train test --overwrite")[0] != 0
    assert contents("data") == before


def test_a_full_disk_gives_one_message_and_leaves_the_earlier_folder(corpus, run_prepare):
    run_prepare("--train train")
    before = contents("data"), set(Path().iterdir())
    arguments = "prepare -s en -t fr --train test --out data --overwrite"
    result = subprocess.run(
        [sys.executable, "-m", "fairseq_caar", *arguments.split()],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
    )
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert (contents("data"), set(Path().iterdir())) == before
