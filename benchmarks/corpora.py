"""Slices of the user's corpora, as data folders and as text."""

from argparse import Namespace
from itertools import groupby
from pathlib import Path

from commands import CAAR, run

from fairseq_caar.corpus.folder import DataFolder
from fairseq_caar.corpus.prepare.specs import parse_splits
from fairseq_caar.corpus.readers import Pair, read_pairs


def languages(args: Namespace) -> tuple[str, str]:
    text = DataFolder(args.data).text_settings()
    return text.source_lang, text.target_lang


def documents(args: Namespace, corpus: str) -> list[list[Pair]]:
    (found,) = parse_splits({"test": [corpus]}, languages(args), {})["test"]
    return [
        list(pairs)
        for _, pairs in groupby(read_pairs(found, *languages(args)), lambda pair: pair.document)
    ]


def test_folder(args: Namespace, corpus: str, lines: int | None, each: int | None = None) -> Path:
    """A data folder whose test split is the first `lines`, with at most `each` a document."""
    folder = args.out / "corpora" / f"{'talks' if corpus == args.talks else 'test'}-{lines}-{each}"
    if not (folder / "data").exists():
        folder.mkdir(parents=True, exist_ok=True)
        numbered = enumerate(documents(args, corpus))
        rows = [(p.source, p.target, n) for n, pairs in numbered for p in pairs[:each]][:lines]
        source, target = languages(args)
        for suffix, column in zip((source, target, "docids"), zip(*rows, strict=True), strict=True):
            (folder / f"test.{suffix}").write_text("".join(f"{v}\n" for v in column), "utf-8")
        command = [*CAAR, "prepare", "--like", str(args.caar), "--test", str(folder / "test")]
        run([*command, "--out", str(folder / "data")], folder / "prepare.log")
    return folder / "data"
