"""Writes a GGUF file with the shape of a well-known model and random weights."""

import argparse
import functools
import itertools
import os
import string
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

from bench.quantization_mix import MIXES, tensor_bytes, tensor_type
from bench.random_blocks import random_blocks
from bench.shapes import SHAPES, Shape, Tensor, tensors

WEIGHT_DEVIATION = 0.02
# Tensors are cut from one pool of blocks per type. A prime count keeps rows from repeating.
POOL_BLOCKS = {1: 2_000_003, 32: 200_003, 256: 30_011}
# The last norm's gain spreads the logits about as widely as a trained model's, which sets the cost of top-p.
GAINS = {"attn_norm": 1.0, "ffn_norm": 1.0, "output_norm": 4.0, "rope_freqs": 1.0}
GAINS |= dict.fromkeys(["attn_q_norm", "attn_k_norm", "post_attention_norm", "post_ffw_norm"], 1.0)


@dataclass(frozen=True)
class Placement:
    tensor: Tensor
    kind: gguf.GGMLQuantizationType
    offset: int
    size: int


def _add_settings(writer: gguf.GGUFWriter, shape: Shape, mix: str) -> None:
    writer.add_file_type(MIXES[mix][1])
    writer.add_block_count(shape.layers)
    writer.add_context_length(shape.context)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.feed_forward)
    writer.add_head_count(shape.heads)
    if shape.architecture == "gpt2":
        writer.add_layer_norm_eps(1e-5)
    else:
        writer.add_head_count_kv(shape.kv_heads)
        writer.add_layer_norm_rms_eps(1e-5)
        writer.add_rope_freq_base(shape.rope_base)
    if shape.own_head_size:
        writer.add_key_length(shape.head_size)
        writer.add_value_length(shape.head_size)
    if shape.window:
        writer.add_sliding_window(shape.window)


def _add_tokenizer(writer: gguf.GGUFWriter, shape: Shape) -> None:
    """Byte-level BPE: the 256 bytes, then ever longer lower-case words, then two control tokens."""
    byte_tokens = gguf.vocab.bytes_to_unicode()
    controls = ["<|begin_of_text|>", "<|end_of_text|>"]
    spellings = (
        byte_tokens[ord(" ")] + "".join(letters)
        for length in itertools.count(1)
        for letters in itertools.product(string.ascii_lowercase, repeat=length)
    )
    words = list(itertools.islice(spellings, shape.vocabulary - len(byte_tokens) - len(controls)))
    ordinary = [*byte_tokens.values(), *words]

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(shape.pre_tokenizer)
    writer.add_token_list(ordinary + controls)
    writer.add_token_types([gguf.TokenType.NORMAL] * len(ordinary) + [gguf.TokenType.CONTROL] * len(controls))
    writer.add_token_merges([f"{word[:-1]} {word[-1]}" for word in words])
    writer.add_bos_token_id(len(ordinary))
    writer.add_eos_token_id(len(ordinary) + 1)
    writer.add_add_bos_token(shape.pre_tokenizer == "llama-bpe")


def write_zeroed(shape: Shape, mix: str, path: Path) -> list[Placement]:
    """Writes a whole file whose weights are a hole, and returns where each tensor lies."""
    writer = gguf.GGUFWriter(path, shape.architecture)
    _add_settings(writer, shape, mix)
    _add_tokenizer(writer, shape)
    sized = []
    for tensor in tensors(shape):
        kind = tensor_type(tensor, shape, mix)
        size = tensor_bytes(tensor, shape, mix)
        writer.add_tensor_info(tensor.name, tensor.dimensions, np.dtype(np.float32), size, raw_dtype=kind)
        sized.append((tensor, kind, size))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()

    placements = []
    offset = writer.ggml_pad(path.stat().st_size, writer.data_alignment)
    for tensor, kind, size in sized:
        placements.append(Placement(tensor, kind, offset, size))
        offset += writer.ggml_pad(size, writer.data_alignment)
    os.truncate(path, offset)
    return placements


@functools.cache
def _block_pool(kind: gguf.GGMLQuantizationType) -> NDArray[np.uint8]:
    block_weights, _ = gguf.GGML_QUANT_SIZES[kind]
    return random_blocks(kind, POOL_BLOCKS[block_weights], WEIGHT_DEVIATION, np.random.default_rng(kind.value))


def _fill(file: NDArray[np.uint8], placement: Placement) -> None:
    target = file[placement.offset : placement.offset + placement.size]
    if placement.tensor.role in GAINS and placement.tensor.suffix == "weight":
        target.view(np.float32)[:] = GAINS[placement.tensor.role]
        return
    pool = _block_pool(placement.kind)
    source = pool[np.random.default_rng(placement.offset).integers(len(pool)) :].ravel()
    while target.size:
        count = min(target.size, source.size)
        target[:count] = source[:count]
        target, source = target[count:], pool.ravel()


def write_random_gguf(shape: Shape, mix: str, path: Path) -> None:
    partial = path.with_suffix(".partial")
    placements = write_zeroed(shape, mix, partial)
    for placement in placements:
        _block_pool(placement.kind)
    # Threads fill a mapping side by side, where write() would queue on the file's lock.
    file = np.memmap(partial, np.uint8, "r+")
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(functools.partial(_fill, file), placements))
    partial.rename(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("mix", choices=MIXES)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    write_random_gguf(SHAPES[arguments.shape], arguments.mix, arguments.out)


if __name__ == "__main__":
    main()
