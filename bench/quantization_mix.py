"""The type that llama-quantize gives each tensor of a file."""

import functools
import math

from gguf import GGML_QUANT_SIZES, LlamaFileType
from gguf import GGMLQuantizationType as Type

from bench.shapes import Shape, Tensor, tensors

MIXES = {
    "f16": (Type.F16, LlamaFileType.MOSTLY_F16),
    "q8_0": (Type.Q8_0, LlamaFileType.MOSTLY_Q8_0),
    "q4_0": (Type.Q4_0, LlamaFileType.MOSTLY_Q4_0),
    "q4_k_m": (Type.Q4_K, LlamaFileType.MOSTLY_Q4_K_M),
    "q5_k_m": (Type.Q5_K, LlamaFileType.MOSTLY_Q5_K_M),
    "q6_k": (Type.Q6_K, LlamaFileType.MOSTLY_Q6_K),
}

# For rows that are not a whole number of 256-weight blocks.
SMALL_BLOCK_TYPES = {Type.Q4_K: Type.Q5_0, Type.Q5_K: Type.Q5_1, Type.Q6_K: Type.Q8_0}


@functools.cache
def _sensitive(shape: Shape) -> set[Tensor]:
    """Of each kind of value and down projection, the outer eighths, and every third between."""
    found: set[Tensor] = set()
    for roles in (("attn_v", "attn_qkv"), ("ffn_down",), ("ffn_down_exps",), ("ffn_down_shexp",)):
        alike = [tensor for tensor in tensors(shape) if tensor.role in roles and tensor.suffix == "weight"]
        inner = range(len(alike) // 8, 7 * len(alike) // 8)
        found |= {tensor for index, tensor in enumerate(alike) if index not in inner or inner.index(index) % 3 == 2}
    return found


def tensor_type(tensor: Tensor, shape: Shape, mix: str) -> Type:
    if len(tensor.dimensions) == 1 or tensor.role in ("position_embd", "ffn_gate_inp", "ssm_conv1d", "shortconv.conv"):
        return Type.F32
    if tensor.role == "per_layer_model_proj":
        return Type.F16
    chosen, _ = MIXES[mix]
    makes_logits = tensor.role in (("token_embd", "per_layer_token_embd") if shape.tied else ("output",))
    if chosen not in (Type.F16, Type.Q8_0) and makes_logits:
        chosen = Type.Q6_K
    if mix.endswith("_m") and tensor in _sensitive(shape):
        chosen = Type.Q6_K
    block_weights, _ = GGML_QUANT_SIZES[chosen]
    return chosen if tensor.dimensions[-1] % block_weights == 0 else SMALL_BLOCK_TYPES[chosen]


def stored_bytes(tensor: Tensor, kind: Type) -> int:
    block_weights, block_bytes = GGML_QUANT_SIZES[kind]
    return math.prod(tensor.dimensions) // block_weights * block_bytes


def tensor_bytes(tensor: Tensor, shape: Shape, mix: str) -> int:
    return stored_bytes(tensor, tensor_type(tensor, shape, mix))
