"""The tags and the language model's vectors of each split's source side."""

import json
import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from fairseq_caar.corpus.folder import tags_name, vectors_name
from fairseq_caar.corpus.language_model import STORED_TYPE, LanguageModel
from fairseq_caar.corpus.prepare.blocks import BlockStore
from fairseq_caar.corpus.prepare.config import PrepareConfig
from fairseq_caar.corpus.prepare.finished import FinishedWork
from fairseq_caar.corpus.prepare.indexed import IndexedWriter
from fairseq_caar.corpus.prepare.parallel import ordered_map
from fairseq_caar.corpus.prepare.ragged import Numbering, Ragged
from fairseq_caar.corpus.prepare.subwords import Lexicon
from fairseq_caar.corpus.progress import progress
from fairseq_caar.corpus.signals import NO_LABEL, TAGS, Signals
from fairseq_caar.corpus.tagging import shared_tagger
from fairseq_caar.corpus.text import TextSettings
from fairseq_caar.errors import InputError

logger = logging.getLogger(__name__)

_PROBES = 20
_MOST_TAGS = 5000  # more than the largest morphological tag sets


class SignalWriter:
    """Loads its tools at once, so that a wrong name shows before the long work."""

    def __init__(self, config: PrepareConfig, finished: FinishedWork) -> None:
        self._config, self._text, self._finished = config, config.text, finished
        self._tagger = shared_tagger(config.tagger, config.text).name if config.tagger else None
        for split, corpora in config.splits.items():
            bare = [corpus for corpus in corpora if corpus.tags is None]
            if not config.tagger and 0 < len(bare) < len(corpora):
                raise InputError(
                    f"{bare[0].source} has no tags, though another corpus of {split} has; "
                    "give it tags=FILE, or add --tagger"
                )
        self._model = LanguageModel(config.language_model) if config.language_model else None

    def write(
        self, folder: Path, split: str, size: int, store: BlockStore, lexicon: Lexicon
    ) -> Signals:
        """
        Args:
            size: the number of pairs.
            lexicon: the source side's.
        """
        language, labels = self._text.source_lang, {}
        given = [corpus.tags is not None for corpus in self._config.splits[split]]
        if self._tagger or any(given):
            labels[TAGS] = self._write_tags(
                folder / tags_name(split, language), split, store, lexicon
            )
        if self._model:
            logger.info("Embedding %s with %s", split, self._model.name)
            shape = size, self._model.width
            path = folder / vectors_name(split, language)
            vectors, done = np.lib.format.open_memmap(path, "w+", STORED_TYPE, shape), 0
            settings = [repr(self._model.source()), str(self._text.to_dict())]
            for block in progress("embedding", "blocks", store.of_split(split)):
                sentences = store.words.strings(block.source)
                vectors[done : done + len(sentences)] = self._finished.array(
                    [*settings, *map(" ".join, sentences)],
                    partial(self._model.features, sentences, self._text),
                )
                done += len(sentences)
            vectors.flush()
        tagger = None if all(given) else self._tagger
        return Signals(labels, tagger, self._model.source() if self._model else None)

    def _write_tags(self, path: Path, split: str, store: BlockStore, lexicon: Lexicon) -> list[str]:
        """A tag for each subword and none for the end of the sentence. Returns the tags' names."""
        names, writer = Numbering({"": NO_LABEL}), IndexedWriter(path, dictionary_size=1)
        by_tagger = self._tag(split, store)
        for block in store.of_split(split):
            rows = next(by_tagger) if block.tags is None else store.tags.strings(block.tags)
            sizes = lexicon.word_ids.lengths[block.source.values]
            tags = block.source.regroup(np.repeat(names.rows(rows).values, sizes), sizes)
            writer.append(
                Ragged(np.insert(tags.values, tags.bounds[1:], NO_LABEL), tags.lengths + 1)
            )
        if len(names) > _MOST_TAGS:
            raise InputError(
                f"{split} has {len(names) - 1:,} different tags, such as {list(names)[-1]!r}; "
                "a file of tags holds the tags alone, without their words"
            )
        writer.finish()
        return list(names)[1:]

    def _tag(self, split: str, store: BlockStore) -> Iterator[list[list[str]]]:
        """The tags of each block that has none."""
        assert self._tagger is not None
        logger.info("Tagging %s with %s", split, self._tagger)
        jobs = (store.words.strings(b.source) for b in store.of_split(split) if b.tags is None)
        tagged = ordered_map(
            partial(_tag, self._tagger, self._text, self._finished), jobs, self._config.workers
        )
        yield from progress("tagging", "blocks", tagged)


def _tag(
    name: str, text: TextSettings, finished: FinishedWork, sentences: Sequence[Sequence[str]]
) -> list[list[str]]:
    tagger = shared_tagger(name, text)
    # Its tags for a few sentences tell a tagger from another that has since taken its name.
    inputs = [
        name,
        str(text.to_dict()),
        str(tagger.tag(sentences[:_PROBES])),
        *map(" ".join, sentences),
    ]
    return list(
        map(json.loads, finished.lines(inputs, lambda: map(json.dumps, tagger.tag(sentences))))
    )
