"""`Translator` inside other people's programs."""

import pytest
import torch

from fairseq_caar import Translator


@pytest.mark.parametrize("dtype", ["fp32", "bf16"])
def test_a_model_that_is_loaded_in_inference_mode_translates_as_usual(toy, toy_checkpoint, dtype):
    def translate():
        translator = Translator.load(toy_checkpoint, max_len_b=8, compute_dtype=dtype)
        return translator.translate(toy.sources())

    with torch.inference_mode():
        found = translate()
    assert found == translate()
