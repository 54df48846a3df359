"""A folder with every file that the manual's commands name, made from the pronoun corpus."""

import json
import shlex
import shutil
from pathlib import Path

import openpyxl
from fairseq import options
from fairseq_cli import preprocess

from fairseq_caar.corpus.folder import DataFolder
from fairseq_caar.corpus.language_model import MULTILINGUAL_MODEL
from fairseq_caar.experiments.pronoun_corpus import Sentence, make_documents, write_documents
from tests.signals.tools import build_language_model, build_tagger
from tests.support import STOCK, TRANSFORMER_SIZES, captured_log, train

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/stored/version-1"
DATA = STORED / "data"
SPLITS = {"train": make_documents(12, 1), "valid": make_documents(1, 2)}
SPLITS["test"] = [document[:2] for document in make_documents(30, 3)]
CHECKPOINTS = (
    *("a.pt", "b.pt", "caar.pt", "concat.pt", "plain.pt", "regularized.pt"),
    "demo/context-3/checkpoint_last.pt",
)
LAMP = {
    "en": ("I bought a <hon>lamp<hoff>.", "<p>It</p> is red."),
    "fr": ("J'ai acheté une <hon>lampe<hoff>.", "<p>Elle</p> est rouge."),
}


def build_workspace(folder):
    def write(name, *lines, encoding="utf-8"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding)

    for name in CHECKPOINTS:
        write(name)
        shutil.copy(STORED / "checkpoint.pt", folder / name)
    shutil.copytree(DATA, folder / "DATA")
    write("DATA/train.domains", *["news"] * len((DATA / "train.docids").read_text().splitlines()))
    flags = (
        f"--arch transformer_caar --warm-start {shlex.quote(str(folder / 'a.pt'))} --use-domains"
    )
    trained = train(folder / "DATA", folder / "with-domains", f"{flags} --max-update 1 --lr 0")
    for name in ("checkpoint_best.pt", "checkpoint_last.pt"):
        shutil.copy(trained.checkpoint, folder / name)
    _corpora(folder, write)
    _test_sets(folder, write)
    _stock_files(folder)
    build_tagger(folder / "en_core_web_sm")
    build_language_model(folder / MULTILINGUAL_MODEL, (folder / "train.en").read_text().split())
    shutil.copytree(ROOT / "examples/uzbek_english", folder / "examples/uzbek_english")
    for language, name in (("uz", "originals"), ("en", "translations")):
        shutil.copytree(ROOT / "examples/uzbek_english" / language, folder / name)
    for script in ROOT.glob("examples/*/*.sh"):  # tests/recipes checks what they do
        write(script.relative_to(ROOT))
        (folder / script.relative_to(ROOT)).chmod(0o755)
    write(".venv/bin/activate")
    return folder


def _corpora(folder, write):
    for corpus in (".", "europarl", "medical", "medline", "documents"):
        (folder / corpus).mkdir(exist_ok=True)
        for split, documents in SPLITS.items():
            write_documents(documents, folder / corpus / split)
            shutil.copy(folder / corpus / f"{split}.fr", folder / corpus / f"{split}.de")
    write_documents(SPLITS["valid"], folder / "text")
    copies = {"talk.en": "text.en", "src.txt": "text.en", "ref.txt": "text.fr"}
    copies |= {"ids.tsv": "text.docids", "sentence.fr": "test.fr", "context.fr": "test.fr"}
    for name, original in copies.items():
        shutil.copy(folder / original, folder / name)
    write("generate.log", *(f"D-{n}\t-0.1\tIl est rouge." for n in range(60)))
    write("chapters/one.txt", "I bought a lamp. It is red.")
    write("chat.csv", "en,fr,doc_id", "Paul laughed.,Paul a ri.,1")
    write("old.en", "I am tired.")
    write("old.fr", "Je suis fatigué.", encoding="cp1252")
    segment = '<doc docid="1"><seg id="1">It is red.</seg></doc>'
    write("newstest2014-fren-src.en.sgm", f"<srcset>{segment}</srcset>")


def _test_sets(folder, write):
    before = "J'ai acheté une lampe."
    right, wrong = [before, "Elle est rouge."], [before, "Il est rouge."]
    block = {"src": ["I bought a lamp.", "It is red."]}
    block["trg"] = [{"correct": right, "incorrect": wrong}]
    write("anaphora.json", json.dumps({"1": block}))
    for language, (context, current) in LAMP.items():
        for split in ("train", "test"):
            write(f"scat/highlighted.{split}.context.{language}", context)
            write(f"scat/highlighted.{split}.{language}", current)
    write("lopes/set.context.src", *["I bought a lamp."] * 2)
    write("lopes/set.context.trg", *[before] * 2)
    write("lopes/set.current.src", *["It is modern."] * 2)
    write("lopes/set.current.trg", "Elle est moderne.", "Il est moderne.")
    senses = [Sentence("the bank closed", f"la {word} ferme") for word in ("banque", "rive") * 4]
    write_documents([senses], folder / "held_out")
    write("held_out.align", *["0-0 1-1 2-2"] * len(senses))
    write("enfr.src-tgt", "It is red. ||| Il est rouge.")
    write("enfr.gold", "1-1 2-2 3p3")


def _stock_files(folder):
    """Model folders and data folders as stock fairseq and contextual-mt have them."""
    flags = f"--arch transformer {TRANSFORMER_SIZES} --max-update 2 --max-target-positions 24"
    train(DATA, folder / "model", flags, STOCK).checkpoint.rename(folder / "model/model.pt")
    for name in ("dict.en.txt", "dict.fr.txt", "bpecodes"):
        shutil.copy(DATA / name, folder / "model")
    shutil.copy(DATA / "dict.fr.txt", folder / "model/dict.de.txt")
    shutil.copytree(folder / "model", folder / "wmt19.en-de")

    text = DataFolder(DATA).vocabulary().text
    codecs = {"en": text.source_codec(), "fr": text.target_codec()}
    subwords = {
        "data-bin": lambda codec, line: codec.encode(line),
        "bin": lambda codec, line: [f"▁{word}" for word in line.split()],
    }
    for name, encode in subwords.items():
        flags = ["-s", "en", "-t", "fr", "--destdir", str(folder / name)]
        for split in SPLITS:
            flags += [f"--{split}pref", str(folder / f"{name}-{split}")]
            for language, codec in codecs.items():
                lines = (folder / f"{split}.{language}").read_text("utf-8").splitlines()
                encoded = "".join(" ".join(encode(codec, line)) + "\n" for line in lines)
                (folder / f"{name}-{split}.{language}").write_text(encoded, "utf-8")
        with captured_log():
            preprocess.main(options.get_preprocessing_parser().parse_args(flags))
    for split in SPLITS:
        shutil.copy(folder / f"{split}.docids", folder / f"bin/{split}.en-fr.docids")


def fill_rating_sheets(study, returned):
    """What the raters would do, with made-up ratings."""
    returned.mkdir()
    for path in study.glob("sheets/*.xlsx"):
        workbook = openpyxl.load_workbook(path)
        for row in workbook.active.iter_rows(min_row=2, min_col=4, max_col=6):
            for cell in row:
                cell.value = 1 + cell.row % 5
        workbook.save(returned / path.name)
