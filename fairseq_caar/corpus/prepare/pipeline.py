"""The steps of `caar prepare`, in order."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

from fairseq_caar.corpus.bpe import SPECIAL_SYMBOLS
from fairseq_caar.corpus.folder import MANIFEST
from fairseq_caar.corpus.prepare.annotating import SignalWriter
from fairseq_caar.corpus.prepare.blocks import BlockStore
from fairseq_caar.corpus.prepare.config import TRAIN, PrepareConfig
from fairseq_caar.corpus.prepare.finished import FinishedWork
from fairseq_caar.corpus.prepare.links import align_blocks
from fairseq_caar.corpus.prepare.reading import apply_stand_ins, read_corpora
from fairseq_caar.corpus.prepare.subwords import build_lexicons
from fairseq_caar.corpus.prepare.summary import Summary, count_overlap
from fairseq_caar.corpus.prepare.writing import write_manifest, write_split, write_vocabulary
from fairseq_caar.corpus.readers.files import locate
from fairseq_caar.corpus.staging import staged_folder
from fairseq_caar.errors import InputError
from fairseq_caar.extras import require

logger = logging.getLogger(__name__)


def prepare(config: PrepareConfig) -> Summary:
    """Write the data folder `config.out`. It appears only when it is complete."""
    if config.out is None:
        raise InputError("give the data folder to write with --out")
    check_output(config.out, config.overwrite)
    _check_inputs(config, config.out)
    finished = FinishedWork(config.out)
    with staged_folder(config.out) as folder, tempfile.TemporaryDirectory(dir=folder) as scratch:
        check_output(config.out, config.overwrite)  # a killed run's folder may just have come back
        summary = _write_folder(config, folder, BlockStore(Path(scratch)), finished)
    finished.discard()
    for name, split in summary.splits.items():
        if split.documents == split.pairs:
            logger.warning(
                "%s has no document boundaries: every line is its own document, so context will "
                "be unused. To mark documents, add a PREFIX.docids file with an id for each line",
                name,
            )
    return summary


def check_output(out: Path, overwrite: bool) -> None:
    """Refuse a place that holds anything, unless it is a data folder that may be replaced."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not (out / MANIFEST).exists():
        raise InputError(f"{out} exists and is not a data folder; choose another --out")
    if not overwrite:
        raise InputError(f"{out} already holds data; choose another --out, or add --overwrite")


def _check_inputs(config: PrepareConfig, out: Path) -> None:
    """Find what is missing before the long work, not after it."""
    if not config.splits or not all(config.splits.values()):
        raise InputError("there is nothing to prepare; give --train, --valid and --test")
    if TRAIN not in config.splits and config.symbols is None:
        raise InputError("a vocabulary is needed; give --train to learn one, or --like MODEL")
    if config.align:
        require("eflomal", "align")
    for corpora in config.splits.values():
        for corpus in corpora:
            for path in (value for value in vars(corpus).values() if isinstance(value, Path)):
                if path.resolve().is_relative_to(out.resolve()):
                    raise InputError(f"{path} is inside {out}, which is replaced; move it out")
                locate(path)


def _write_folder(
    config: PrepareConfig, folder: Path, store: BlockStore, finished: FinishedWork
) -> Summary:
    signal_writer = SignalWriter(config, finished)
    logger.info("Reading and tokenising")
    splits, held_out = read_corpora(config, store, folder)
    logger.info("Splitting %s distinct words into subwords", f"{len(store.words):,}")
    text, lexicons = build_lexicons(config, store)
    if config.symbols is None:  # only now is it known which characters the dictionaries lack
        source, target = ([symbol for symbol, _ in side.entries] for side in lexicons)
        fitted = replace(
            config, text=text.for_dictionaries([source, target]), symbols=(source, target)
        )
        if apply_stand_ins(fitted, store, held_out):
            lexicons = build_lexicons(fitted, store)[1]
    count_overlap(store, splits)
    if config.align:
        logger.info("Aligning words with eflomal, the slowest step")
        align_blocks(config, store, finished)
    source_size, target_size = (len(SPECIAL_SYMBOLS) + len(side.entries) for side in lexicons)
    summary = Summary((text.source_lang, text.target_lang), (source_size, target_size), splits)
    signals = {}
    for split, counts in splits.items():
        write_split(folder, split, store, lexicons, summary)
        signals[split] = signal_writer.write(folder, split, counts.pairs, store, lexicons[0])
    write_vocabulary(folder, text, lexicons)
    write_manifest(folder, text, summary, signals)
    return summary
