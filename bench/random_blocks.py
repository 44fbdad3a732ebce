"""Random weights made directly in a GGUF type, with no quantisation step."""

import numpy as np
from gguf import GGML_QUANT_SIZES, quants
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray

# Each type's f16 fields, as {byte offset: multiple of the block's scale}. Second fields centre the weights on zero.
SCALE_FIELDS: dict[Type, dict[int, float]] = {
    Type.Q4_0: {0: 1},
    Type.Q4_1: {0: 1, 2: -7.5},
    Type.Q5_0: {0: 1},
    Type.Q5_1: {0: 1, 2: -15.5},
    Type.Q8_0: {0: 1},
    Type.Q4_K: {0: 1, 2: 7.5},
    Type.Q5_K: {0: 1, 2: 15.5},
    Type.Q6_K: {208: 1},
    Type.Q2_K: {80: 1, 82: 1.5},
    Type.Q3_K: {108: 1},
    Type.IQ1_S: {0: 1},
    Type.IQ1_M: {},  # Its scale is spread over the top nibbles of its last four 16-bit fields.
    Type.IQ2_XXS: {0: 1},
    Type.IQ2_XS: {0: 1},
    Type.IQ2_S: {0: 1},
    Type.IQ3_XXS: {0: 1},
    Type.IQ3_S: {0: 1},
    Type.IQ4_NL: {0: 1},
    Type.IQ4_XS: {0: 1},
}


def random_blocks(kind: Type, count: int, deviation: float, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Bytes [count, block bytes] that decode to weights of about this standard deviation."""
    block_weights, block_bytes = GGML_QUANT_SIZES[kind]
    if kind not in SCALE_FIELDS:
        return quants.quantize(deviation * rng.standard_normal((count, block_weights), np.float32), kind).view(np.uint8)

    blocks = rng.integers(0, 256, (count, block_bytes), np.uint8)
    scales = rng.uniform(0.5, 1.5, (count, 1)) * rng.choice([-1, 1], (count, 1))

    def write_scales(factor: float) -> None:
        for offset, multiple in SCALE_FIELDS[kind].items():
            blocks[:, offset : offset + 2] = (scales * factor * multiple).astype(np.float16).view(np.uint8)
        if kind == Type.IQ1_M:
            nibbles = (scales * factor).astype(np.float16).view(np.uint16) >> np.arange(0, 16, 4) & 15
            blocks[:, 49::2] = blocks[:, 49::2] & 15 | nibbles << 4

    write_scales(1)
    write_scales(deviation / float(quants.dequantize(blocks[:1024], kind).std()))
    return blocks
