"""An LSTM encoder and decoder with Luong attention, with stock fairseq's parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from fairseq_caar.compute.elementwise import Dropout
from fairseq_caar.compute.linear import Linear, Product, bound, linear
from fairseq_caar.compute.recurrence import has_fast_lstm, lstm_cell, step_linear
from fairseq_caar.compute.shapes import round_count, with_spare_rows
from fairseq_caar.modules.embedding import TokenEmbedding
from fairseq_caar.modules.ragged import Ragged, spans

Attend = Callable[[Tensor, Tensor], Tensor]  # the top hidden state and its query, to the context


@dataclass(frozen=True)
class LstmShape:
    layers: int
    hidden: int
    dropout_in: float
    dropout_out: float


class TimeMajor:
    """Packed tokens reordered by time step, the longest sentence first within each step.

    Args:
        rounded: add spare rows, so that few distinct numbers of rows occur.

    Attributes:
        sentences: the sentence of each row of the first step.
        counts: the number of rows of each step.
    """

    def __init__(self, ragged: Ragged, rounded: bool = False) -> None:
        by_length = np.argsort(-ragged.lengths, kind="stable")
        counts = np.bincount(ragged.positions)
        if rounded:
            counts = np.array([round_count(count) for count in counts])
        self.sentences, self.counts = np.resize(by_length, counts[0]), counts.tolist()
        steps, ranks = np.arange(len(counts)).repeat(counts), spans(np.zeros_like(counts), counts)
        real = (ranks < len(ragged)) & (steps < ragged.lengths[self.sentences[ranks]])
        order = ragged.starts[self.sentences[ranks]] + steps * real
        inverse = np.flatnonzero(real)[np.argsort(order[real])]
        self._order, self._inverse = ragged.index(order), ragged.index(inverse)

    def arrange(self, packed: Tensor) -> Tensor:
        return packed.index_select(0, self._order)

    def restore(self, by_time: Tensor) -> Tensor:
        return by_time.index_select(0, self._inverse)


class LstmEncoder(nn.Module):
    def __init__(self, shape: LstmShape, embedding: TokenEmbedding, bidirectional: bool) -> None:
        super().__init__()
        self.embed_tokens = embedding
        self.dropout_in, self.dropout_out = Dropout(shape.dropout_in), Dropout(shape.dropout_out)
        self.lstm = nn.LSTM(
            embedding.embedding_dim,
            shape.hidden,
            shape.layers,
            dropout=shape.dropout_out if shape.layers > 1 else 0.0,
            bidirectional=bidirectional,
        )
        self.width = shape.hidden * (1 + bidirectional)

    def forward(self, source: Ragged) -> tuple[Ragged, Tensor]:
        """The states, and the final hidden states and cells, [sentences, 2, layers, width]."""
        x = self.dropout_in(self.embed_tokens(source.values).to(self.embed_tokens.dtype))
        states, final = (self._at_once if has_fast_lstm(x) else self._by_steps)(source.like(x))
        return source.like(self.dropout_out(states)), final.reshape(len(source), 2, -1, self.width)

    def _at_once(self, source: Ragged) -> tuple[Tensor, Tensor]:
        time, dtype = TimeMajor(source), source.values.dtype
        x = time.arrange(source.values).to(self.embed_tokens.weight.dtype)
        with torch.autocast(x.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            states, finals = self.lstm(PackedSequence(x, torch.tensor(time.counts)))
        final = torch.stack(finals).permute(2, 0, 1, 3)
        final = final.index_select(0, source.index(np.argsort(time.sentences)))
        return time.restore(states.data).to(dtype), final.to(dtype)

    def _by_steps(self, source: Ragged) -> tuple[Tensor, Tensor]:
        time, x, finals = TimeMajor(source, rounded=True), source.values, []
        last = source.starts + source.lengths - 1
        mirror = source.index(last[source.owners] - source.positions)
        weights = iter(self.lstm.all_weights)
        for layer in range(self.lstm.num_layers):
            x, sides = self.dropout_out(x) if layer else x, []
            for backward in range(1 + self.lstm.bidirectional):
                states, cells = _recur(x[mirror] if backward else x, time, *next(weights))
                finals.append(torch.stack([states[last], cells[last]], 1))
                sides.append(states[mirror] if backward else states)
            x = torch.cat(sides, 1)
        return x, torch.stack(finals, 2)


def _recur(x: Tensor, time: TimeMajor, *weights: Tensor) -> tuple[Tensor, Tensor]:
    """One direction of one layer: each packed token's hidden state and cell."""
    input_weight, hidden_weight, input_bias, hidden_bias = weights
    inputs = linear(with_spare_rows(time.arrange(x)), input_weight, input_bias + hidden_bias)
    gates, steps = step_linear(hidden_weight.to(x.dtype)), []
    hidden = cell = x.new_zeros(time.counts[0], hidden_weight.size(1))
    for logits in inputs[: sum(time.counts)].split(time.counts):
        if (count := logits.size(0)) < hidden.size(0):
            hidden, cell = hidden[:count], cell[:count]
        hidden, cell = lstm_cell(logits + gates(hidden), cell)
        steps.append((hidden, cell))
    states, cells = (time.restore(torch.cat(side)) for side in zip(*steps, strict=True))
    return states, cells


class LstmDecoder(nn.Module):
    """Stacked cells with input feeding.

    A sentence's state is one row: the last output, then each layer's hidden state and cell.
    """

    def __init__(
        self, shape: LstmShape, embedding: TokenEmbedding, source_width: int, output_width: int
    ) -> None:
        super().__init__()
        hidden = self.hidden = shape.hidden
        self.embed_tokens = embedding
        self.dropout_in, self.dropout_out = Dropout(shape.dropout_in), Dropout(shape.dropout_out)
        differs = source_width != hidden
        self.encoder_hidden_proj = Linear(source_width, hidden) if differs else nn.Identity()
        self.encoder_cell_proj = Linear(source_width, hidden) if differs else nn.Identity()
        inputs = [embedding.embedding_dim + hidden] + [hidden] * (shape.layers - 1)
        self.layers = nn.ModuleList(nn.LSTMCell(size, hidden) for size in inputs)
        self.attention = nn.ModuleDict(
            {
                "input_proj": nn.Linear(hidden, source_width, bias=False),
                "output_proj": nn.Linear(source_width + hidden, hidden, bias=False),
            }
        )
        self.additional_fc = Linear(hidden, output_width) if output_width != hidden else None

    def initial_state(self, final: Tensor) -> list[Tensor]:
        """From the encoder's final states, [sentences, 2, layers, width]."""
        hiddens = self.encoder_hidden_proj(final[:, 0].contiguous()).unbind(1)
        cells = self.encoder_cell_proj(final[:, 1].contiguous()).unbind(1)
        return [torch.zeros_like(hiddens[0]), *hiddens, *cells]

    def features(self, outputs: Tensor) -> Tensor:
        if self.additional_fc is None:
            return outputs
        return self.dropout_out(self.additional_fc(outputs))


class LstmSteps:
    """A decoder's weights, arranged once for all steps of a pass."""

    def __init__(self, decoder: LstmDecoder) -> None:
        self.decoder = decoder
        dtype, width = decoder.embed_tokens.dtype, decoder.embed_tokens.embedding_dim
        int8 = decoder.embed_tokens.compute_dtype == "int8"
        cells = [cell for cell in decoder.layers if isinstance(cell, nn.LSTMCell)]

        def product(*weights: Tensor) -> Product:
            return step_linear(torch.cat([weight.to(dtype) for weight in weights], 1), int8)

        self.dtype = dtype
        self.biases = [(cell.bias_ih + cell.bias_hh).to(dtype) for cell in cells]
        self.embedding = bound(cells[0].weight_ih[:, :width], self.biases[0], dtype, int8)
        self.gates = [product(cells[0].weight_ih[:, width:], cells[0].weight_hh)]
        self.gates += [product(cell.weight_ih, cell.weight_hh) for cell in cells[1:]]
        self.query, self.output = (product(p) for p in decoder.attention.parameters())

    def embed(self, tokens: Tensor) -> Tensor:
        """The tokens' part of the first layer's gates, which needs no recurrence."""
        x = self.decoder.embed_tokens(tokens).to(self.dtype)
        return self.embedding(self.decoder.dropout_in(x))

    def __call__(self, embedded: Tensor, state: Sequence[Tensor], attend: Attend) -> list[Tensor]:
        """One step: the new state, whose first part is the output."""
        layers, dropout = len(self.gates), self.decoder.dropout_out
        x, cells = state[0], []
        hiddens: list[Tensor] = []
        for layer, gates in enumerate(self.gates):
            if layer:
                x = dropout(hiddens[-1])
            logits = gates(torch.cat([x, state[1 + layer]], 1))
            hidden, cell = lstm_cell(
                logits + (self.biases[layer] if layer else embedded), state[1 + layers + layer]
            )
            hiddens.append(hidden)
            cells.append(cell)
        context = attend(hiddens[-1], self.query(hiddens[-1]))
        output = dropout(self.output(torch.cat([context, hiddens[-1]], 1)).tanh())
        return [output, *hiddens, *cells]
