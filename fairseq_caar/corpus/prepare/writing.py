"""The files of a data folder that fairseq reads, and the manifest."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from fairseq_caar.corpus.folder import FORMAT_VERSION, MANIFEST
from fairseq_caar.corpus.prepare.blocks import BlockStore
from fairseq_caar.corpus.prepare.indexed import IndexedWriter
from fairseq_caar.corpus.prepare.links import subword_links
from fairseq_caar.corpus.prepare.ragged import Ragged
from fairseq_caar.corpus.prepare.subwords import EOS, UNKNOWN, Lexicon
from fairseq_caar.corpus.prepare.summary import Summary
from fairseq_caar.corpus.progress import progress
from fairseq_caar.corpus.signals import Signals
from fairseq_caar.corpus.text import TextSettings
from fairseq_caar.corpus.vocabulary import JOINT_CODES_FILE


def write_split(
    folder: Path, split: str, store: BlockStore, lexicons: Sequence[Lexicon], summary: Summary
) -> None:
    """Write the ids and links of one split, and count them in its summary."""
    counts = summary.splits[split]
    direction = "-".join(summary.languages)
    writers = [
        IndexedWriter(folder / f"{split}.{direction}.{language}", size)
        for language, size in zip(summary.languages, summary.dictionary_sizes, strict=True)
    ]
    if split in store.aligned_splits:
        writers.append(IndexedWriter(folder / f"{split}.align.{direction}"))
    for block in progress(f"writing {split}", "blocks", store.of_split(split)):
        for side, words in enumerate(block.sides):
            ids = words.expand(lexicons[side].word_ids)
            writers[side].append(
                Ragged(np.insert(ids.values, ids.bounds[1:], EOS), ids.lengths + 1)
            )
            counts.subwords[side] += len(ids.values)
            counts.unknown[side] += int((ids.values == UNKNOWN).sum())
            counts.longest = max(counts.longest, int(ids.lengths.max(initial=0)))
        if split in store.aligned_splits:
            links = subword_links(block, [lexicon.word_ids.lengths for lexicon in lexicons])
            writers[-1].append(Ragged(links.values.ravel(), links.lengths * 2))
            counts.links = (counts.links or 0) + len(links.values)
    for writer in writers:
        writer.finish()


def write_vocabulary(folder: Path, text: TextSettings, lexicons: Sequence[Lexicon]) -> None:
    """Write the dictionaries, and a copy of the codes for other tools."""
    languages = text.source_lang, text.target_lang
    files = {
        f"dict.{language}.txt": "".join(f"{symbol} {count}\n" for symbol, count in lexicon.entries)
        for language, lexicon in zip(languages, lexicons, strict=True)
    }
    if text.source_codes != text.target_codes:
        files[f"codes.{text.source_lang}"] = text.source_codes
        files[f"codes.{text.target_lang}"] = text.target_codes
    elif text.source_codes:
        files[JOINT_CODES_FILE] = text.source_codes
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")


def write_manifest(
    folder: Path, text: TextSettings, summary: Summary, signals: Mapping[str, Signals]
) -> None:
    manifest = {
        "format_version": FORMAT_VERSION,
        "splits": {name: dataclasses.asdict(split) for name, split in summary.splits.items()},
        "signals": {name: found.to_dict() for name, found in signals.items() if found.kinds},
        "text": text.to_dict(),
    }
    content = json.dumps(manifest, ensure_ascii=False, indent=2)
    (folder / MANIFEST).write_text(content + "\n", encoding="utf-8")
