"""What defines each method."""

from argparse import Namespace
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from fairseq_caar.checkpoints.loading import load_checkpoint
from fairseq_caar.data.batch import Batch, paragraph_places
from fairseq_caar.errors import InputError
from fairseq_caar.models.passes import ENCODED, Pass
from fairseq_caar.modules.embedding import EOS, UNK
from fairseq_caar.modules.memory import Memory
from fairseq_caar.modules.ragged import Ragged
from fairseq_caar.tasks.restoring import restore
from tests.support import EXACT, STOCK, TRANSFORMER_SIZES, generate, shaken, train, weights

SENTENCES = [[5, 6, 7], [8], [9, 10, 11, 12], [13, 14], [15, 16, 17]]
TARGETS = [[20, 21], [22, 23, 24], [25], [26, 27, 28, 29], [30]]


def ragged(sentences):
    return Ragged.join([torch.tensor([*sentence, EOS]) for sentence in sentences])


def document(sources=SENTENCES, targets=TARGETS, **fields):
    ids = np.arange(len(sources))
    return Batch(ids, ids, ragged(sources), ragged(targets), **fields)


def predict(model, batch):
    return model(**batch.sample()["net_input"], sites=[])


@pytest.fixture
def build(toy, stock_checkpoints, tmp_path):
    """The task and a model, straight after a warm start or with noise on every weight."""

    def build(flags, shake=True):
        flags += f" --warm-start {stock_checkpoints['transformer']} --max-update 1 --lr 0"
        path = train(toy.data, tmp_path / str(abs(hash(flags))), f"{flags} {EXACT}").checkpoint
        path = shaken(path, tmp_path / "shaken.pt") if shake else path
        task, (model,) = restore([load_checkpoint(path)], "cpu", compute_dtype="fp32")
        return task, model

    return build


@pytest.fixture
def plain(build):
    return build("--arch transformer_caar --no-caar --context-size 0", shake=False)[1]


@pytest.mark.parametrize(
    "flags",
    ["han --han-site both", "han --han-site paragraph", "dca", "caar --context-layers 3"],
    ids=str,
)
def test_added_modules_start_as_the_identity(build, plain, flags):
    model = build(f"--arch transformer_{flags}", shake=False)[1]
    torch.testing.assert_close(*(predict(m, document()).features.values for m in (model, plain)))


@pytest.mark.parametrize(
    ("flags", "lengths"),
    [
        ("caar", [13, 8, 4]),
        ("caar --context-size 5", [21, 8, 6]),
        ("caar --no-caar --context-size 0", [1, 1, 1]),
        ("caar --freeze-base", [13, 13, 13]),
        ("concat", [13, 13, 13]),
    ],
)
def test_a_run_has_about_128_tokens_but_at_least_one_full_window(build, flags, lengths):
    model = build(f"--arch transformer_{flags}", shake=False)[1]
    assert [model.run_length(tokens) for tokens in (5, 16, 60)] == lengths


def test_a_second_context_layer_counts_but_reaches_no_further_back(build):
    model = build("--arch transformer_caar --context-size 1 --context-layers 2")[1]
    before = predict(model, document()).features.split()
    after = predict(model, document([[9, 9, 9], *SENTENCES[1:]])).features.split()
    swayed = [not torch.allclose(*pair, atol=1e-5) for pair in zip(before, after, strict=True)]
    assert swayed == [True, True, False, False, False]
    del model.further_context[0]
    assert not torch.allclose(predict(model, document()).features.split()[1], before[1], atol=1e-3)


@pytest.mark.parametrize("side", ["source", "both"])
def test_concat_is_the_plain_transformer_on_the_joined_window(build, plain, side):
    model = build(f"--arch transformer_concat --context-size 2 --context-side {side}", False)[1]
    features = predict(model, document()).features.split()
    for row in range(len(SENTENCES)):
        window = slice(max(0, row - 2), row + 1)
        source = ragged(SENTENCES[window]).values[:-1].tolist()
        target = ragged(TARGETS[window if side == "both" else slice(row, row + 1)]).values[:-1]
        expected = predict(plain, document([source], [target.tolist()])).features.values
        torch.testing.assert_close(
            features[row], expected[-len(features[row]) :], atol=1e-5, rtol=0
        )


def test_concat_discounts_the_loss_on_context_in_training_only(build):
    model = build("--arch transformer_concat --context-size 1 --context-discount 0.25")[1]
    batch = document(SENTENCES[:2], TARGETS[:2])
    prediction = predict(model.train(), batch)
    assert prediction.targets.tolist() == [20, 21, EOS, 20, 21, EOS, 22, 23, 24, EOS]
    assert prediction.token_weights.tolist() == [1] * 3 + [0.25] * 3 + [1] * 4
    assert predict(model.eval(), batch).targets.tolist() == batch.target.values.tolist()


def encoder_inputs(model, batch, seeds):
    seen = []
    handle = model.encoder.embed_tokens.register_forward_pre_hook(lambda _, x: seen.append(x[0]))
    for seed in seeds:
        torch.manual_seed(seed)
        predict(model, batch)
    handle.remove()
    return [tokens.tolist() for tokens in seen[::2]]  # the embedding is the decoder's too


def test_random_context_trains_on_every_window_size(build):
    model = build("--arch transformer_concat --context-size 2 --random-context")[1]
    batch = document(SENTENCES[:3], TARGETS[:3])
    repeats = [(t.count(5), t.count(8)) for t in encoder_inputs(model.train(), batch, range(60))]
    assert set(repeats) == {(1, 1), (2, 1), (1, 2), (2, 2), (3, 2)}
    assert encoder_inputs(model.eval(), batch, [0])[0].count(5) == 3


def test_coword_dropout_hides_words_of_the_current_sentence_in_training(build):
    model = build("--arch transformer_concat --context-size 1 --coword-dropout 0.3")[1]
    batch = document([[5] * 500, [6] * 500], TARGETS[:2])
    (tokens,) = encoder_inputs(model.train(), batch, [0])
    first, as_context, second = tokens[:501], tokens[501:1002], tokens[1002:]
    assert as_context == [5] * 500 + [EOS]
    assert (first + second).count(UNK) == pytest.approx(300, abs=45)
    assert first[-1] == second[-1] == EOS
    assert UNK not in encoder_inputs(model.eval(), batch, [0])[0]


def test_lsts_local_stream_ignores_other_sentences_and_its_global_stream_does_not(build):
    model = build("--arch transformer_lst")[1]
    streams = {}
    for name in ("encoder_merge", "decoder_merge"):
        getattr(model, name).register_forward_pre_hook(
            lambda _, inputs, name=name: streams.update({name: [x[-2:] for x in inputs]})
        )

    def last_sentence(name, sources, targets):
        predict(model, document(sources, targets))
        return streams[name]

    other_sources, other_targets = [*SENTENCES[:3], [31, 32], SENTENCES[4]], TARGETS.copy()
    other_targets[3] = [31, 32, 33, 34]
    for name, changed in {
        "encoder_merge": (other_sources, TARGETS),
        "decoder_merge": (SENTENCES, other_targets),
    }.items():
        before, after = last_sentence(name, SENTENCES, TARGETS), last_sentence(name, *changed)
        assert not torch.allclose(before[0], after[0], atol=1e-3)
        torch.testing.assert_close(before[1], after[1])


@pytest.mark.parametrize("eagerness", [-50.0, 50.0], ids=["never-ends", "always-ends"])
def test_lst_gives_one_translation_a_sentence_however_the_model_separates(build, eagerness):
    task, model = build("--arch transformer_lst")
    shift = torch.zeros(len(task.target_dictionary)).index_fill(0, torch.tensor(EOS), eagerness)
    model.output_layer.register_forward_hook(lambda _, __, logits: logits + shift)
    generator = task.build_generator([model], Namespace(beam=2, max_len_a=0, max_len_b=5))
    found = [hypotheses[0] for hypotheses in generator.generate(document())]
    assert [one["tokens"].tolist().count(EOS) for one in found] == [1] * 5
    assert [len(one["tokens"]) for one in found] == [6 if eagerness < 0 else 2] * 5
    assert [one["earlier"].tolist().count(EOS) for one in found] == [0, 1, 2, 3, 3]


def test_hans_two_levels_equal_a_plain_loop(build):
    model = build("--arch transformer_han --context-size 3")[1]
    layer, batch, memory = model.source_hierarchy, document(), Memory()
    model.encode(Pass(batch, memory))
    states = model.encode_sentences(batch.source).split()

    def attention(query, keys, values):
        query, keys, values = (x.view(-1, 2, 16) for x in (query, keys, values))
        return (((keys * query).sum(2, keepdim=True) / 4).softmax(0) * values).sum(0).flatten()

    for row, got in enumerate(memory.recall(ENCODED, batch.ids).split()):
        for h, output in zip(states[row], got, strict=True):
            vectors = [
                attention(layer.word_query(h), layer.word_key(words), layer.word_value(words))
                + place
                for words, place in zip(states[:row][::-1][:3], layer.distance, strict=False)
            ]
            expected = h
            if vectors:
                s = layer.word_norm(torch.stack(vectors))
                summary = attention(layer.sentence_query(h), layer.sentence_key(s), s)
                d = h + layer.fc2(F.relu(layer.fc1(summary)))
                gate = layer.gate(torch.cat([h, d])).sigmoid()
                expected = gate * h + (1 - gate) * d
            torch.testing.assert_close(output, expected)


def test_the_paragraph_variant_looks_ahead_to_the_end_of_its_paragraph_only(build):
    model = build("--arch transformer_han --han-site paragraph")[1]
    paragraphs = paragraph_places(np.array([True, False, True, False, False]))
    before = predict(model, document(paragraphs=paragraphs)).features.split()
    for changed, swayed in {1: [0, 1], 4: [2, 3, 4]}.items():
        sources = [[31, 32] if row == changed else s for row, s in enumerate(SENTENCES)]
        after = predict(model, document(sources, paragraphs=paragraphs)).features.split()
        differs = [not torch.allclose(a, b, atol=1e-5) for a, b in zip(before, after, strict=True)]
        assert np.flatnonzero(differs).tolist() == swayed


def test_dca_averages_a_window_that_reaches_back_but_not_ahead(build):
    model = build("--arch transformer_dca --dca-reach 2")[1]
    batch, memory = document(), Memory()
    model.encode(Pass(batch, memory))
    keys = [model.local_context.key(h) for h in model.encode_sentences(batch.source).split()]
    for row, got in enumerate(memory.recall("surroundings", batch.ids).split()):
        text = torch.cat(keys[max(0, row - 1) : row + 1])
        places = range(len(text) - len(got), len(text))
        expected = torch.stack([text[max(0, i - 2) : i + 3].mean(0) for i in places])
        torch.testing.assert_close(got, expected)


def test_cadec_leaves_the_base_untouched_and_repairs_its_drafts(toy, tmp_path):
    flags = f"--arch transformer {TRANSFORMER_SIZES} --share-all-embeddings --max-update 250"
    base = train(toy.data, tmp_path / "base", flags, STOCK).checkpoint
    flags = f"--arch transformer_cadec --warm-start {base} {EXACT} --max-update 250 --dropout 0.05"
    checkpoint = train(toy.data, tmp_path / "cadec", f"{flags} --weight-decay 0.01").checkpoint
    trained = weights(checkpoint)
    assert all(torch.equal(trained[name], w) for name, w in load_checkpoint(base).weights.items())

    task, (model,) = restore(
        [load_checkpoint(checkpoint)], "cpu", compute_dtype="fp32", data=str(toy.data)
    )
    task.load_dataset("test")
    batch, memory = task.dataset("test").batch(np.arange(len(task.dataset("test")))), Memory()
    model.encode(Pass(batch, memory))
    drafts = [task.target_dictionary.string(d) for d in model.drafts(batch, memory).split()]
    greedy = generate(
        toy.data, base, "--beam 1", "--task translation --required-batch-size-multiple 1"
    )
    right = [task.target_dictionary.string(target) for target in batch.target.split()]
    assert drafts == greedy.subwords != right
    assert generate(toy.data, checkpoint).subwords == right


def test_cadec_trains_on_sampled_and_on_corrupted_drafts(build):
    model = build("--arch transformer_cadec", shake=False)[1].train()
    batch = replace(document([SENTENCES[0]] * 200, [[20] * 40] * 200), positions=np.zeros(200, int))
    memory = Memory()
    model.encode(Pass(batch, memory))
    drafts = model.drafts(batch, memory).split()
    corrupted = [draft for draft in drafts if len(draft) == 41]  # no sample may be that long
    assert len(corrupted) == pytest.approx(100, abs=25)
    assert (torch.stack(corrupted)[:, :-1] != 20).float().mean().item() == pytest.approx(
        0.2, abs=0.03
    )
    assert len({tuple(draft.tolist()) for draft in drafts if len(draft) != 41}) > 10


def test_cadec_without_a_base_is_refused(toy, tmp_path):
    with pytest.raises(InputError, match="name its checkpoint with --warm-start"):
        train(toy.data, tmp_path, "--arch transformer_cadec")


@pytest.mark.parametrize("flags", ["caar --context-side both", "han --han-site both", "dca"])
def test_each_sentence_is_encoded_once(build, flags):
    task, model = build(f"--arch transformer_{flags}")
    encoded = []
    model.encoder.register_forward_pre_hook(lambda _, inputs: encoded.append(len(inputs[0])))
    batch = document()
    predict(model, batch)
    generator = task.build_generator([model], Namespace(beam=2, max_len_b=3))
    for piece in batch.pieces(99, 2):  # a document that goes on from call to call
        generator.generate(piece)
    assert sum(encoded) == 2 * len(batch.source.values)
