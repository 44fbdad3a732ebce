"""Writes an RWKV-7 model with random weights, as GGUF in Q4_0 or as web-rwkv's `.st` in f16."""

import argparse
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray

from bench.random_blocks import random_blocks

HEAD_SIZE = 64
POOL_WEIGHTS = 6_400_096  # A prime number of blocks, so that rows do not repeat.


@dataclass(frozen=True)
class RwkvShape:
    layers: int
    width: int
    vocabulary: int
    ranks: dict[str, int]


SHAPES = {
    "rwkv-7-2.9b": RwkvShape(32, 2560, 65536, {"w": 96, "a": 96, "v": 64, "g": 320}),
    "rwkv-7-0.4b": RwkvShape(24, 1024, 65536, {"w": 64, "a": 64, "v": 32, "g": 128}),
    "tiny": RwkvShape(2, 256, 512, {"w": 32, "a": 32, "v": 32, "g": 64}),
}


@dataclass(frozen=True)
class Tensor:
    name: str
    gguf_name: str
    shape: tuple[int, ...]
    kind: Type = Type.F32  # In GGUF, as llama-quantize leaves it.
    constant: float | None = None


def _norm(name: str, gguf_name: str, width: int) -> Iterator[Tensor]:
    yield Tensor(f"{name}.weight", f"{gguf_name}.weight", (width,), constant=1)
    yield Tensor(f"{name}.bias", f"{gguf_name}.bias", (width,), constant=0)


def _block(shape: RwkvShape, layer: int, for_gguf: bool) -> Iterator[Tensor]:
    width, own, theirs = shape.width, f"blocks.{layer}.", f"blk.{layer}."
    for name, gguf_name in [("ln1", "attn_norm"), ("ln2", "attn_norm_2"), ("att.ln_x", "time_mix_ln")]:
        yield from _norm(own + name, theirs + gguf_name, width)

    def part(name: str, size: tuple[int, ...], kind: Type = Type.F32, constant: float | None = None) -> Tensor:
        gguf_name = name.removesuffix(".weight").replace("att.", "time_mix_").replace("ffn.", "channel_mix_")
        return Tensor(own + name, f"{theirs}{gguf_name.replace('_x_', '_lerp_')}.weight", size, kind, constant)

    if for_gguf:
        yield part("att.x_fused", (6, 1, 1, width), constant=0.5)
    else:
        yield from (part(f"att.x_{letter}", (1, 1, width), constant=0.5) for letter in "rwkvag")
    vector = (width,) if for_gguf else (1, 1, width)
    yield from (part(name, vector, constant=0.5) for name in ["att.k_k", "att.k_a", "ffn.x_k"])
    yield from (part(f"att.{letter}0", vector) for letter in "wav")
    yield part("att.r_k", (width,) if for_gguf else (width // HEAD_SIZE, HEAD_SIZE))
    # The first layer has no use for "v", which llama.cpp wants there with the rank of "a".
    for letter, rank in (shape.ranks | ({"v": shape.ranks["a"]} if layer == 0 else {})).items():
        yield part(f"att.{letter}1", (rank, width), Type.F16)
        yield part(f"att.{letter}2", (width, rank), Type.F16)
    yield from (
        part(f"att.{name}.weight", (width, width), Type.Q4_0) for name in ["receptance", "key", "value", "output"]
    )
    yield part("ffn.key.weight", (4 * width, width), Type.Q4_0)
    yield part("ffn.value.weight", (width, 4 * width), Type.Q4_0)


def tensors(shape: RwkvShape, for_gguf: bool) -> Iterator[Tensor]:
    yield Tensor("emb.weight", "token_embd.weight", (shape.vocabulary, shape.width), Type.Q4_0)
    yield Tensor("head.weight", "output.weight", (shape.vocabulary, shape.width), Type.Q6_K)
    yield from _norm("blocks.0.ln0", "token_embd_norm", shape.width)
    yield from _norm("ln_out", "output_norm", shape.width)
    for layer in range(shape.layers):
        yield from _block(shape, layer, for_gguf)


class _Weights:
    """Cuts tensors from one pool of blocks for each type."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        self.pools = {
            kind: random_blocks(kind, POOL_WEIGHTS // gguf.GGML_QUANT_SIZES[kind][0], 0.02, self.rng)
            for kind in (Type.F32, Type.F16, Type.Q4_0, Type.Q6_K)
        }

    def bytes_of(self, tensor: Tensor, kind: Type) -> NDArray[np.uint8]:
        if tensor.constant is not None:
            return np.full(tensor.shape, tensor.constant, "f4" if kind == Type.F32 else "f2").view(np.uint8).ravel()
        pool = self.pools[kind][self.rng.integers(1000) :].ravel()
        return np.resize(pool, _size(tensor, kind))


def _size(tensor: Tensor, kind: Type) -> int:
    block_weights, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    return math.prod(tensor.shape) // block_weights * block_bytes


def write_st(shape: RwkvShape, path: Path) -> None:
    listed, header, offset = list(tensors(shape, for_gguf=False)), {}, 0
    for tensor in listed:
        end = offset + _size(tensor, Type.F16)
        header[tensor.name] = {"dtype": "F16", "shape": tensor.shape, "data_offsets": [offset, end]}
        offset = end
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    weights = _Weights()
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for tensor in listed:
            file.write(weights.bytes_of(tensor, Type.F16).data)


def write_gguf(shape: RwkvShape, path: Path) -> None:
    writer = gguf.GGUFWriter(path, "rwkv7")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_context_length(2**20)
    writer.add_block_count(shape.layers)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(4 * shape.width)
    writer.add_head_count(0)
    writer.add_layer_norm_eps(1e-5)
    writer.add_wkv_head_size(HEAD_SIZE)
    writer.add_decay_lora_rank(shape.ranks["w"])
    writer.add_iclr_lora_rank(shape.ranks["a"])
    writer.add_value_residual_mix_lora_rank(shape.ranks["v"])
    writer.add_gate_lora_rank(shape.ranks["g"])
    words = [f"\\x{byte:02x}" for byte in range(256)] + [f" w{number}" for number in range(shape.vocabulary - 257)]
    writer.add_tokenizer_model("rwkv")
    writer.add_token_list(["<s>", *words])
    writer.add_token_types([gguf.TokenType.CONTROL] + [gguf.TokenType.NORMAL] * len(words))

    listed, weights = list(tensors(shape, for_gguf=True)), _Weights()
    for tensor in listed:
        size = _size(tensor, tensor.kind)
        writer.add_tensor_info(tensor.gguf_name, tensor.shape, np.dtype(np.float32), size, raw_dtype=tensor.kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for tensor in listed:
        writer.write_tensor_data(weights.bytes_of(tensor, tensor.kind))
    writer.close()


def write_random_rwkv(shape: RwkvShape, path: Path) -> None:
    partial = path.with_name(path.name + ".partial")
    (write_gguf if path.suffix == ".gguf" else write_st)(shape, partial)
    partial.rename(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("out", type=Path, help="a name that ends in .gguf or .st")
    arguments = parser.parse_args()
    write_random_rwkv(SHAPES[arguments.shape], arguments.out)


if __name__ == "__main__":
    main()
