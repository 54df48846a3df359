"""The weights of stock fairseq's Transformer and LSTM, from any of its releases."""

import re
from collections.abc import Mapping
from typing import Any

from torch import Tensor

_NOT_WEIGHTS = (".version", "._float_tensor", ".embed_positions.weights")
# Release 0.12.2 stores these for a fast path of its own. They are zeros, or stale copies.
_SPARE_COPY = re.compile(r"encoder\.layers\.\d+\.(in_proj|out_proj|fc1|fc2)_(weight|bias)")
_NUMBERED_NORMS = {
    "encoder": ("self_attn_layer_norm", "final_layer_norm"),
    "decoder": ("self_attn_layer_norm", "encoder_attn_layer_norm", "final_layer_norm"),
}
_OUTPUT = "decoder.output_projection."


def current_names(weights: Mapping[str, Tensor], options: Mapping[str, Any]) -> dict[str, Tensor]:
    """The weights as our models name them, which is as today's stock Transformer does."""
    renamed = {}
    for name, tensor in weights.items():
        if name.endswith(_NOT_WEIGHTS) or _SPARE_COPY.fullmatch(name):
            continue
        if fused := re.fullmatch(r"(.*)\.in_proj_(weight|bias)", name):
            for letter, part in zip("qkv", tensor.chunk(3), strict=True):
                renamed[f"{fused[1]}.{letter}_proj.{fused[2]}"] = part
        elif norm := re.fullmatch(r"((encoder|decoder)\..*)\.layer_norms\.(\d)\.(.*)", name):
            renamed[f"{norm[1]}.{_NUMBERED_NORMS[norm[2]][int(norm[3])]}.{norm[4]}"] = tensor
        elif name == "decoder.embed_out":
            renamed[f"{_OUTPUT}weight"] = tensor
        else:
            renamed[name.replace("decoder.fc_out.", _OUTPUT)] = tensor
    if options.get("share_decoder_input_output_embed") or options.get("share_all_embeddings"):
        renamed[f"{_OUTPUT}weight"] = renamed["decoder.embed_tokens.weight"]
    return renamed
