"""The data folders of a command, and their splits as the task's models read them."""

import logging
from pathlib import Path
from typing import Any

from fairseq import utils
from omegaconf import DictConfig

from fairseq_caar.corpus.folder import DataFolder
from fairseq_caar.corpus.vocabulary import Vocabulary, find_languages
from fairseq_caar.data.documents import DocumentDataset
from fairseq_caar.data.loading import Split
from fairseq_caar.errors import InputError

logger = logging.getLogger(__name__)


def read_vocabulary(cfg: DictConfig) -> Vocabulary:
    """The one that all the folders share. Languages that were not given are filled in."""
    if not cfg.data:
        raise InputError("give the data folder as the first argument")
    first, *others = map(Path, utils.split_paths(cfg.data))
    if first.is_dir() and not (cfg.source_lang and cfg.target_lang):
        source, target = find_languages(first)
        if cfg.source_lang == target or cfg.target_lang == source:
            source, target = target, source
        cfg.source_lang, cfg.target_lang = cfg.source_lang or source, cfg.target_lang or target
    languages = cfg.source_lang, cfg.target_lang
    vocabulary = DataFolder(first, *languages).vocabulary()
    for path in others:
        other = DataFolder(path, *languages).vocabulary()
        if other.symbols != vocabulary.symbols:
            raise InputError(
                f"{path} and {first} have different dictionaries; prepare it with "
                f"`caar prepare --like {first}`"
            )
    return vocabulary


def find_split(cfg: DictConfig, name: str, epoch: int = 1) -> Split:
    """Of several folders, training takes one each epoch in turn; all else is in the first."""
    paths, languages = utils.split_paths(cfg.data), (cfg.source_lang, cfg.target_lang)
    path = paths[(epoch - 1) % len(paths) if name == cfg.train_subset else 0]
    impl = cfg.dataset_impl and str(cfg.dataset_impl)
    return Split(DataFolder(path, *languages), name, languages, impl)


def training_splits(cfg: DictConfig) -> list[Split]:
    epochs = range(1, len(utils.split_paths(cfg.data)) + 1)
    return [find_split(cfg, cfg.train_subset, epoch) for epoch in epochs]


def load_split(task: Any, name: str, epoch: int, combine: bool, links: bool) -> DocumentDataset:
    """With the signals and paragraphs that the task's models need.

    Args:
        combine: whether fairseq would add the splits NAME1, NAME2 and so on.
        links: read the word alignments too.
    """
    cfg = task.cfg
    split = find_split(cfg, name, epoch)
    folder = split.folder
    if combine and find_split(cfg, f"{name}1").exists:
        raise InputError(
            f"{name} and {name}1 of {folder.path} cannot be combined here; "
            "give `caar prepare` both corpora for one split"
        )
    if cfg.load_alignments and name == cfg.train_subset and not split.has_alignments:
        raise InputError(f"{folder.path} has no alignments; use `caar prepare --align`")
    dataset = split.load((task.src_dict, task.tgt_dict), links)
    if task.trains and dataset.tgt is None:
        raise InputError(
            f"{name} of {folder.path} has no {cfg.target_lang} side, which training needs; "
            "prepare the data again"
        )
    dataset.annotations |= split.signals(dataset, task.annotator)
    if task.reads_paragraphs:
        dataset.keep_paragraphs(folder.paragraph_starts(name, len(dataset)))
    documents = int(dataset.begins_document.sum())
    logger.info(f"{name}: {len(dataset):,} sentences in {documents:,} documents")
    if documents == len(dataset) and task.model.context_size:
        logger.warning(
            f"context will be unused: every line of {name} is a document of its own; "
            f"{folder.path / name}.docids should give a document id for each line"
        )
    return dataset
