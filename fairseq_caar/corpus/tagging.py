"""Part-of-speech tags for the tokeniser's words: from a line of a file, or from spaCy."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from fairseq_caar.corpus.languages import primary_language
from fairseq_caar.corpus.text import TextCodec, TextSettings, clean_line
from fairseq_caar.errors import InputError
from fairseq_caar.extras import require

_OTHER = "X"  # as in Universal Dependencies


def given_tags(codec: TextCodec, line: str, words: Sequence[str], tags: str) -> list[str]:
    """A tag for each of a line's `words`, from one for each token or each spaced word."""
    names, spaced, spans = clean_line(tags).split(), line.split(), codec.token_spans(line, words)
    if len(names) not in (len(spans), len(spaced)):
        raise InputError(
            f"{len(names)} tags for {line[:40]!r}, which has {len(spaced)} words between spaces "
            f"and {len(spans)} tokens; give a tag for each of the one or of the other"
        )
    if len(names) != len(spans):
        spans = codec.word_spans(line)
    owners = {place: n for n, span in enumerate(spans) for place in span}
    return [names[owners.get(place, -1)] for place in range(len(words))]


def carry_tags(tags: Sequence[str], tagged: Iterable[str], words: Iterable[str]) -> list[str]:
    """Tags for another division of the same text: each word takes that of its middle letter."""
    ends = np.cumsum([len(word) for word in tagged])
    sizes = np.array([len(word) for word in words], np.int64)
    owners = ends.searchsorted(sizes.cumsum() - sizes + (sizes - 1) // 2, side="right")
    return [tags[owner] for owner in owners.clip(max=len(tags) - 1)]


class Tagger:
    """An installed spaCy pipeline, or a folder that holds one. Needs the `tags` extra."""

    def __init__(self, name: str, text: TextSettings) -> None:
        spacy = require("spacy", "tags")
        # spaCy would import any package of that name, and the name may come from a checkpoint.
        if name in spacy.util.get_installed_models():
            self.name = name
        elif Path(name, "config.cfg").is_file():
            self.name = str(Path(name).resolve())
        else:
            raise InputError(
                f"the spaCy pipeline {name} is not installed, and is no pipeline's folder; install "
                "it with `python -m spacy download NAME`, or name another with --tagger"
            )
        try:
            self._pipeline = spacy.load(self.name, exclude=["ner", "lemmatizer"])
        except (OSError, ValueError) as error:
            raise InputError(f"cannot load the spaCy pipeline {name}: {error}") from error
        if self._pipeline.lang not in ("xx", primary_language(text.source_lang)):
            raise InputError(
                f"{name} tags {self._pipeline.lang}, but the source is {text.source_lang}; "
                "give --tagger a pipeline for that language"
            )
        assigned = map(self._pipeline.get_pipe_meta, self._pipeline.pipe_names)
        if "attribute_ruler" not in self._pipeline.pipe_names and not any(
            {"token.tag", "token.pos"} & set(step.assigns) for step in assigned
        ):
            raise InputError(f"{name} gives no tags; give --tagger a pipeline with a tagger")
        self._codec = text.source_codec()

    def tag(self, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        """A tag for each word. spaCy divides the text in its own way, as it was trained to."""
        documents = self._pipeline.pipe(map(self._codec.detokenize, sentences))
        tagged = []
        for words, document in zip(sentences, documents, strict=True):
            tags = [token.pos_ or token.tag_ or _OTHER for token in document]
            pieces = (token.text.strip() for token in document)
            tagged.append(carry_tags(tags or [_OTHER], pieces, map(self._codec.as_written, words)))
        return tagged


shared_tagger = lru_cache(maxsize=1)(Tagger)
