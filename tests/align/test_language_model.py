import numpy as np
import pytest
import torch

from fairseq_caar.compute import precision
from fairseq_caar.corpus.language_model import LanguageModel
from fairseq_caar.errors import InputError

transformers = pytest.importorskip("transformers")

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "lamp", "is", "broken"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("bert")
    (path / "vocab.txt").write_text("\n".join(WORDS))
    config = transformers.BertConfig(
        vocab_size=len(WORDS),
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=8,
        max_position_embeddings=16,
    )
    transformers.BertModel(config).save_pretrained(path)
    return str(path)


@pytest.fixture
def bf16(monkeypatch):
    """Sets whether the machine is taken to be fast in bf16."""
    return lambda native: monkeypatch.setattr(precision, "has_native_bf16", lambda _: native)


@pytest.mark.parametrize(("native", "tolerance"), [(False, 1e-5), (True, 1e-2)])
def test_a_vector_is_the_mean_state_of_the_sentence(folder, bf16, native, tolerance):
    bf16(native)
    vectors = LanguageModel(folder).sentence_vectors(["the lamp is broken", "lamp"])
    bert = transformers.BertModel.from_pretrained(folder)
    for vector, ids in zip(vectors, ([2, 5, 6, 7, 8, 3], [2, 6, 3]), strict=True):
        expected = bert(torch.tensor([ids])).last_hidden_state[0].mean(0).detach()
        np.testing.assert_allclose(vector, expected, atol=tolerance)


def test_a_vector_does_not_depend_on_the_sentences_beside_it(folder, bf16):
    bf16(True)
    model, random = LanguageModel(folder), np.random.default_rng(0)
    # Enough of one length to fill several batches.
    sentences = [" ".join(random.choice(WORDS[5:], n)) for n in [1, 9, 4, *[12] * 400, 4]]
    together = model.sentence_vectors(sentences)
    for row in (0, 1, 2, 3, 200, 402, 403):
        np.testing.assert_allclose(
            together[row], model.sentence_vectors([sentences[row]])[0], atol=1e-5
        )


def test_the_probe_is_the_same_with_and_without_bf16(folder, bf16):
    model = LanguageModel(folder)
    bf16(False)
    exact = model.source(), model.sentence_vectors(["the lamp"])
    bf16(True)
    assert model.source() == exact[0]
    assert not np.array_equal(model.sentence_vectors(["the lamp"]), exact[1])


def test_no_sentences_and_overlong_ones_have_vectors_too(folder):
    model = LanguageModel(folder)
    assert model.sentence_vectors([]).shape == (0, 8)
    assert np.isfinite(model.sentence_vectors(["lamp " * 100, ""])).all()


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(InputError, match=f"cannot load the language model {tmp_path}"):
        LanguageModel(str(tmp_path))
