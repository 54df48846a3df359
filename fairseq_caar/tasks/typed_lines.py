"""The lines of fairseq-interactive, which hands the task nothing but their tokens."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from fairseq_caar.data.annotating import Annotator
from fairseq_caar.data.batch import Batch, unpadded
from fairseq_caar.decoding.stream import Stream
from fairseq_caar.modules.embedding import UNK


class TypedLines:
    """They come in the order in which they were typed, and an empty one ends a document."""

    def __init__(self, paragraphs: bool) -> None:
        self._stream = Stream(paragraphs)
        self._subwords: defaultdict[tuple[int, ...], deque[list[str]]] = defaultdict(deque)

    def expect(self, tokens: Sequence[Tensor], lines: Sequence[str]) -> None:
        """Note a buffer's subwords, since their ids lose those that the dictionary lacks."""
        self._subwords.clear()
        for ids, line in zip(tokens, lines, strict=True):
            self._subwords[_key(ids)].append(line.split())

    def batch(self, tokens: Tensor, annotator: Annotator) -> Batch:
        batch = self._stream.batch_of_lines(unpadded(tokens))
        if not annotator.signals.kinds:
            return batch
        subwords = [self._subwords[_key(ids)].popleft() for ids in batch.source.split()]
        return replace(batch, annotations=annotator(subwords))


def _key(ids: Tensor) -> tuple[int, ...]:
    """The same before and after a written `</s>` has become `<unk>`."""
    return tuple(ids.clamp(min=UNK).tolist())
