"""Raw text in, raw text out, from a checkpoint alone."""

import fairseq_caar.quiet  # noqa: F401 (before anything else imports fairseq)

# isort: split

from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from fairseq.dataclass.configs import GenerationConfig

from fairseq_caar.checkpoints.loading import check_dictionaries, load_checkpoint
from fairseq_caar.corpus import sentences
from fairseq_caar.corpus.prose import Layout
from fairseq_caar.corpus.text import TextCodec, TextSettings
from fairseq_caar.corpus.translating import Line
from fairseq_caar.corpus.translating.documents import prose_lines
from fairseq_caar.data.batch import LONGEST_PARAGRAPH, Batch
from fairseq_caar.errors import InputError
from fairseq_caar.models.base import DocumentModel
from fairseq_caar.tasks.config import search_options
from fairseq_caar.tasks.document_translation import DocumentTranslationTask
from fairseq_caar.tasks.reading import SourceReader, token_ids
from fairseq_caar.tasks.restoring import restore

Documents = Sequence[Sequence[str]]


class Translator:
    """Translates documents with the same code as `fairseq-generate`. Make one with `load`."""

    def __init__(
        self,
        task: DocumentTranslationTask,
        models: Sequence[DocumentModel],
        text: TextSettings,
        search: GenerationConfig,
    ) -> None:
        self.task, self.models, self.text, self.search = task, models, text, search

    @classmethod
    def load(
        cls,
        path: Path | str | Sequence[Path | str],
        *,
        beam: int = 4,
        context_size: int | None = None,
        context_side: str | None = None,
        domain: str | None = None,
        tagger: str | None = None,
        language_model: str | None = None,
        compute_dtype: str = "auto",
        device: str | None = None,
        batch_size: int | None = None,
        max_tokens: int | None = None,
        search_workers: int = 1,
        **search: Any,
    ) -> "Translator":
        """Load a checkpoint, or several as an ensemble.

        Args:
            context_size, context_side: by default, as in training.
            domain: of the text that comes without one.
            tagger, language_model: where to find these, if not under the names of training.
            device: by default, the GPU if there is one.
            batch_size, max_tokens: the most sentences, and source tokens, to search at once.
            search_workers: on a CPU, forks of this process that share the batches; 0 is one
                for each thread.
            search: further options of `fairseq-generate`, such as `lenpen=0.6`.
        """
        paths = [path] if isinstance(path, Path | str) else path
        if not paths:
            raise InputError("give at least one checkpoint")
        options = search_options({"beam": beam, **search})
        checkpoints = [load_checkpoint(each) for each in paths]
        vocabulary = checkpoints[0].require_ours()
        if vocabulary.text is None:
            raise InputError(
                f"{paths[0]} was trained on a folder without BPE codes, so it cannot read raw "
                "text; use fairseq-interactive on subwords, or put the codes in the data folder "
                "as `bpecodes` and train on"
            )
        for other in checkpoints[1:]:
            check_dictionaries(other, vocabulary, checkpoints[0].path)
        task, models = restore(
            checkpoints,
            device,
            context_size=context_size,
            context_side=context_side,
            compute_dtype=compute_dtype,
            batch_size_valid=batch_size,
            max_tokens_valid=max_tokens,
            search_workers=search_workers,
        )
        task.annotator.configure(domain, tagger, language_model)
        return cls(task, models, vocabulary.text, options)

    @property
    def paragraph_size(self) -> int:
        """How many sentences of a paragraph are read together; 1 unless a model looks ahead."""
        return LONGEST_PARAGRAPH if self.task.reads_paragraphs else 1

    def translate(
        self,
        documents: Documents,
        *,
        domains: Sequence[str | None] | None = None,
        tags: Documents | None = None,
        paragraphs: Sequence[Sequence[Hashable]] | None = None,
    ) -> list[list[str]]:
        """One translation for each sentence of each document.

        Args:
            domains: one for each document.
            tags: for each sentence, its words' tags with spaces between.
            paragraphs: for each sentence, an id of its paragraph.
        """
        documents = _listed(documents)
        translations = iter(
            self.stream().translate(self._lines(documents, domains, tags, paragraphs))
        )
        return [[next(translations) for _ in document] for document in documents]

    def batch(
        self,
        sources: Documents,
        targets: Documents | None = None,
        *,
        domains: Sequence[str | None] | None = None,
        tags: Documents | None = None,
        paragraphs: Sequence[Sequence[Hashable]] | None = None,
    ) -> Batch:
        """Documents of raw sentences as the models read them, on the CPU, with ids from 0."""
        sources, reader = _listed(sources), SourceReader(self.task, self.text)
        pieces = list(map(reader.whole, self._lines(sources, domains, tags, paragraphs)))
        if not pieces:
            raise InputError("there is no sentence; a batch needs at least one")
        limits = np.min([model.max_positions() for model in self.models], axis=0)
        _check_lengths([piece.subwords for piece in pieces], self.text.source_codec(), limits[0])
        if targets is None:
            return reader.batch(pieces)
        codec = self.text.target_codec()
        encoded = list(map(codec.encode, _flat("targets", _listed(targets), sources)))
        _check_lengths(encoded, codec, limits[1])
        return replace(reader.batch(pieces), target=token_ids(encoded, self.task.target_dictionary))

    def translate_prose(self, text: str) -> str:
        """Translate running text as one document, and keep its layout."""
        layout = Layout.parse(text, self.text.source_lang)
        translations = self.stream().translate(prose_lines(0, layout))
        return layout.fill(translations, self.text.target_lang)

    def stream(self) -> "TranslationStream":
        """For text that arrives, or is too large to hold, all at once."""
        return TranslationStream(self)

    def _lines(
        self,
        documents: Documents,
        domains: Sequence[str | None] | None,
        tags: Documents | None,
        paragraphs: Sequence[Sequence[Hashable]] | None,
    ) -> list[Line]:
        domains = [None] * len(documents) if domains is None else domains
        if isinstance(domains, str) or len(domains) != len(documents):
            raise InputError(f"domains= needs a list of {len(documents)}, one for each document")
        for domain in domains:
            self.task.annotator.check_domain(domain)
        texts = [(key, text) for key, document in enumerate(documents) for text in document]
        labels = zip(
            _flat("paragraphs", paragraphs, documents), _flat("tags", tags, documents), strict=True
        )
        return [
            Line(key, text, paragraph, domains[key], tagged)
            for (key, text), (paragraph, tagged) in zip(texts, labels, strict=True)
        ]


class TranslationStream:
    """Translates lines call after call, holding only the context of the last document."""

    def __init__(self, translator: Translator) -> None:
        self._task, self._text = translator.task, translator.text
        self._target, self._reader = self._text.target_codec(), SourceReader(self._task, self._text)
        self._generator = self._task.build_generator(translator.models, translator.search)
        limits = [model.max_positions() for model in translator.models]
        # A translation may be half as long again as its source, and it too must fit.
        self._longest = min(min(source, 2 * target // 3) for source, target in limits)

    def check(self, line: Line) -> None:
        """Raise the `InputError` that this line would cause, without translating it."""
        self._reader.check(line)

    def translate(self, lines: Sequence[Line | tuple[Hashable, str]]) -> list[str]:
        """One translation for each (document, sentence), or for each `Line`, which can say more."""
        parts = [self._reader.pieces(Line(*line), self._longest) for line in lines]
        if not parts:
            return []
        found = self._generator.generate(self._reader.batch([p for line in parts for p in line]))
        target = self._task.target_dictionary
        hidden = {target.bos(), target.eos()}
        best = (hypotheses[0]["tokens"].tolist() for hypotheses in found)
        texts = (self._target.decode(target[i] for i in ids if i not in hidden) for ids in best)
        return [
            sentences.join([next(texts) for _ in line], self._text.target_lang) for line in parts
        ]


def _listed(documents: Documents) -> list[list[str]]:
    if isinstance(documents, str) or any(isinstance(one, str) for one in documents):
        raise TypeError('give a list of documents, each a list of sentences: [["Hi.", "Bye."]]')
    return [list(document) for document in documents]


def _flat(name: str, values: Sequence[Sequence[Any]] | None, documents: Documents) -> list[Any]:
    """A value for each sentence."""
    sizes = list(map(len, documents))
    if values is None:
        return [None] * sum(sizes)
    if list(map(len, values)) != sizes:
        raise InputError(f"{name}= needs a list for each document, with an entry for each sentence")
    return [value for document in values for value in document]


def _check_lengths(encoded: Sequence[Sequence[str]], codec: TextCodec, limit: int) -> None:
    for subwords in encoded:
        if len(subwords) >= limit:
            raise InputError(
                f"the sentence that begins {codec.decode(subwords[:12])!r} has {len(subwords):,} "
                f"subwords, but the model takes {limit - 1:,}; split it"
            )
