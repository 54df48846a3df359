"""The decoder's cache during beam search, shared by the beams of a sentence.

Keys and values are stored once for a sentence and never reordered. Self-attention keeps what every
beam has written, and a mask records which of it belongs to each beam's ancestors.
"""

from collections.abc import Callable, Hashable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fairseq_caar.compute.attention import with_room
from fairseq_caar.compute.precision import mask_value
from fairseq_caar.compute.shapes import one_block, round_length, round_slots
from fairseq_caar.modules.layout import Blocks, Layout
from fairseq_caar.modules.ragged import Ragged, on_device
from fairseq_caar.modules.sight import Lazy, PackedSight, Sight


class Beams:
    """The state of one model during the search of one batch.

    A finished sentence's slot goes to one from the end, so dropping it copies only that one. Slots
    are therefore not in the search's order: `to_slots` and `from_slots` convert.

    Attributes:
        shared: tensors of [sentences, ...], the same for all beams.
        own: tensors of [sentences, beams, ...], which follow each beam's ancestors.
        sentences: the batch's rows that are still being searched.
        step: how many tokens each beam has been fed.
    """

    def __init__(self, sentences: int, size: int) -> None:
        self.size = size
        self.step = 0
        self.shared: dict[Hashable, Tensor] = {}
        self.own: dict[Hashable, Tensor] = {}
        self.sentences = np.arange(sentences)
        self._slots, self._count = np.arange(sentences), sentences
        self._rows: tuple[Tensor, Tensor] | None = None  # to slots, and back

    def __len__(self) -> int:
        """The number of slots, of which a few may be idle."""
        return self._count

    def to_slots(self, rows: Tensor) -> Tensor:
        return rows if self._rows is None else rows.index_select(0, self._rows[0])

    def from_slots(self, rows: Tensor) -> Tensor:
        return rows if self._rows is None else rows.index_select(0, self._rows[1])

    def advance(self, parents: Tensor) -> None:
        """Follow the search: `parents` holds the old row of each beam that goes on."""
        self.step += 1
        if len(parents) < len(self.sentences) * self.size:
            self._drop_all_but((parents[:: self.size] // self.size).cpu().numpy(), parents.device)
        if self.size > 1 and self.own:
            first = torch.arange(len(self), device=parents.device)[:, None] * self.size
            rows = (self.to_slots(parents).view(-1, self.size) % self.size + first).flatten()
            for name, state in self.own.items():
                self.own[name] = state.flatten(0, 1).index_select(0, rows).view(state.shape)

    def _drop_all_but(self, sentences: np.ndarray, device: torch.device) -> None:
        self.sentences, self._slots = self.sentences[sentences], self._slots[sentences]
        if round_slots(len(sentences)) < self._count:
            self._shrink(round_slots(len(sentences)))
        back = (self._slots[:, None] * self.size + np.arange(self.size)).ravel()
        forth = np.zeros(self._count * self.size, np.int64)  # an idle slot repeats the first beam
        forth[back] = np.arange(len(back))
        self._rows = on_device(forth, device), on_device(back, device)

    def _shrink(self, count: int) -> None:
        moving = self._slots >= count
        holes = np.setdiff1d(np.arange(count), self._slots)[: moving.sum()]
        moves = list(zip(holes.tolist(), self._slots[moving].tolist(), strict=True))
        for tensors in (self.shared, self.own):
            for name, tensor in tensors.items():
                for hole, slot in moves:
                    tensor[hole] = tensor[slot]
                tensors[name] = tensor[:count]
        self._slots[moving], self._count = holes, count


class _BeamSight(Sight):
    """The beams of a sentence are its queries."""

    def __init__(self, beams: Beams) -> None:
        self.beams = beams

    def queries(self, x: Tensor, heads: int) -> Blocks:
        return [x.view(len(self.beams), self.beams.size, heads, -1).transpose(1, 2)]

    def merge(self, blocks: Blocks, rows: int | None = None) -> Tensor:
        return blocks[0].transpose(1, 2).reshape(len(self.beams) * self.beams.size, -1)


class BeamMemorySight(_BeamSight):
    """Each beam sees its sentence's keys, which are computed at the first step.

    The arguments after `beams` are those of `PackedSight`.
    """

    def __init__(
        self,
        beams: Beams,
        key_lengths: np.ndarray,
        like: Tensor,
        key_tokens: np.ndarray | None = None,
    ) -> None:
        super().__init__(beams)
        block = one_block(np.arange(len(key_lengths)), key_lengths)
        self._listed = Layout(key_lengths, block, "keys", like.device)
        self._keys = Layout(key_lengths, block, "keys", like.device, key_tokens)
        beams.shared[self] = self._keys.masks(like.dtype)[0]

    @property
    def masks(self) -> Blocks:
        return [self.beams.shared[self]]

    def _cached(self, owner: Hashable, compute: Callable[[], Tensor]) -> Blocks:
        if (self, owner) not in self.beams.shared:
            self.beams.shared[self, owner] = compute()
        return [self.beams.shared[self, owner]]

    def keys(self, owner: Hashable, compute: Callable[[], Tensor], heads: int) -> Blocks:
        return self._cached(owner, lambda: self._keys.split(compute(), heads)[0])

    def biased_masks(self, bias: Lazy | None) -> Blocks:
        if bias is None:
            return self.masks

        def masked() -> Tensor:
            values = bias.compute()
            return self.masks[0] + self._listed.split(values, values.size(1))[0].mT

        return self._cached(bias.owner, masked)


class Prefix(PackedSight):
    """A causal sight that keeps its keys, for a search that goes on where these tokens end.

    Args:
        lengths: for each sentence of the search; the pass itself leaves out the empty ones.
    """

    def __init__(self, lengths: np.ndarray, like: Tensor) -> None:
        filled = lengths[lengths > 0]
        super().__init__(filled, filled, like, causal=True)
        self.lengths, self.room = lengths, round_length(lengths.max())
        self._kept: dict[Hashable, Tensor] = {}

    def _computed(self, keys: Lazy) -> Tensor:
        self._kept[keys.owner] = keys.compute()
        return self._kept[keys.owner]

    def block(self, owner: Hashable, heads: int) -> Tensor:
        """The kept keys of all sentences, [sentences, heads, room, width]."""
        keys = Ragged(self._kept.pop(owner)[: self.lengths.sum()], self.lengths).padded()
        keys = F.pad(keys, (0, 0, 0, self.room - keys.size(1)))
        return keys.unflatten(2, (heads, -1)).transpose(1, 2)


class BeamSelfSight(_BeamSight):
    """Each beam sees the prefix and its own earlier tokens. Call `begin_step` before each pass.

    Args:
        steps: how many to make room for at first. The room is doubled as needed.
    """

    def __init__(
        self, beams: Beams, like: Tensor, steps: int, prefix: Prefix | None = None
    ) -> None:
        super().__init__(beams)
        self._room = round_length(steps) * beams.size
        self._prefix, self._start = prefix, prefix.room if prefix else 0
        self._hidden = mask_value(like.dtype)
        self._itself = like.new_full((beams.size, beams.size), self._hidden).fill_diagonal_(0)
        self._written = slice(0, 0)
        beams.own[self] = like.new_zeros(len(beams), beams.size, self._start)
        if prefix:
            padding = on_device(np.arange(self._start) >= prefix.lengths[:, None], like.device)
            beams.own[self].masked_fill_(padding[:, None], self._hidden)

    def begin_step(self, forget: Tensor | None = None) -> None:
        """
        Args:
            forget: the beams that from now on do not see what came before, [slots × beams].
        """
        size, mask = self.beams.size, self.beams.own[self]
        start = self._start + self.beams.step * size
        self._written = slice(start, start + size)
        if self._written.stop > mask.size(2):
            more = max(self._room, self.beams.step * size)
            mask = self.beams.own[self] = F.pad(mask, (0, more), value=self._hidden)
        if forget is not None:
            mask.masked_fill_(forget.view(-1, size, 1), self._hidden)
        mask[:, :, self._written] = self._itself

    @property
    def masks(self) -> Blocks:
        return [self.beams.own[self][:, None]]

    def keys(self, owner: Hashable, compute: Callable[[], Tensor], heads: int) -> Blocks:
        new = self.queries(compute(), heads)[0]
        cache = self.beams.shared.get((self, owner))
        if cache is None:
            cache = self._prefix.block(owner, heads) if self._prefix else new[:, :, :0]
        missing = self.beams.own[self].size(2) - cache.size(2)
        if missing:
            cache = self.beams.shared[self, owner] = with_room(cache, missing, self.beams.size)
        cache[:, :, self._written] = new
        return [cache]
