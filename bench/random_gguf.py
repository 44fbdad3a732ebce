"""Writes a GGUF file with the shape of a well-known model and random weights."""

import argparse
import functools
import itertools
import os
import string
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

from bench.quantization_mix import MIXES, stored_bytes, tensor_type
from bench.random_blocks import random_blocks
from bench.shapes import DELTA_HEAD_SIZE, DELTA_KEY_HEADS, DELTA_TAPS, LFM2_TAPS, SHAPES, Shape, Tensor, tensors

WEIGHT_DEVIATION = 0.02
# Tensors are cut from one pool of blocks per type. A prime count keeps rows from repeating.
POOL_BLOCKS = {1: 2_000_003, 32: 200_003, 256: 30_011}
# The last norm's gain spreads the logits about as widely as a trained model's, which sets the cost of top-p.
GAINS = {"output_norm": 4.0, "token_embd_norm": 4.0, "rope_freqs": 1.0, "layer_output_scale": 1.0, "ssm_a": -0.1}
# With experts, tokens must stand out from what the layers add, or all of them would take the same routes.
ROUTED_EMBEDDING_DEVIATION = 8.0


@dataclass(frozen=True)
class Placement:
    tensor: Tensor
    kind: gguf.GGMLQuantizationType
    offset: int
    size: int
    deviation: float


def _add_layer_settings(writer: gguf.GGUFWriter, shape: Shape) -> None:
    """Those of families whose layers differ, or have experts."""
    layers = range(shape.layers)
    writer.add_head_count_kv(
        [shape.kv_heads_of(layer) for layer in layers] if shape.architecture in ("gemma4", "lfm2") else shape.kv_heads
    )
    if shape.experts:
        writer.add_expert_count(shape.experts.count)
        writer.add_expert_used_count(shape.experts.chosen)
        writer.add_expert_feed_forward_length(shape.experts.hidden)
    if shape.architecture == "qwen35moe":
        writer.add_expert_shared_feed_forward_length(shape.feed_forward)
    if shape.architecture == "lfm2":
        writer.add_shortconv_l_cache(LFM2_TAPS)
    if shape.value_heads:
        writer.add_rope_dimension_count(shape.head_size // 4)
        writer.add_rope_dimension_sections([11, 11, 10, 0])
        writer.add_ssm_conv_kernel(DELTA_TAPS)
        writer.add_ssm_state_size(DELTA_HEAD_SIZE)
        writer.add_ssm_group_count(DELTA_KEY_HEADS)
        writer.add_ssm_time_step_rank(shape.value_heads)
        writer.add_ssm_inner_size(shape.value_heads * DELTA_HEAD_SIZE)
    if shape.architecture == "gemma4":
        writer.add_sliding_window_pattern([layer not in shape.full_layers for layer in layers])
        writer.add_shared_kv_layers(shape.shared_layers)
        writer.add_embedding_length_per_layer_input(shape.layer_input)
        writer.add_key_length_swa(shape.head_size)
        writer.add_value_length_swa(shape.head_size)
        writer.add_rope_dimension_count_swa(shape.head_size)
        writer.add_final_logit_softcapping(30)


def _add_settings(writer: gguf.GGUFWriter, shape: Shape, mix: str) -> None:
    writer.add_file_type(MIXES[mix][1])
    writer.add_block_count(shape.layers)
    writer.add_context_length(shape.context)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(
        [shape.feed_forward_of(layer) for layer in range(shape.layers)] if shape.shared_layers else shape.feed_forward
    )
    writer.add_head_count(shape.heads)
    if shape.architecture == "gpt2":
        writer.add_layer_norm_eps(1e-5)
    else:
        _add_layer_settings(writer, shape)
        writer.add_layer_norm_rms_eps(1e-5)
        writer.add_rope_freq_base(shape.rope_base)
    if shape.own_head_size:
        largest = shape.head_size * (2 if shape.architecture == "gemma4" else 1)
        writer.add_key_length(largest)
        writer.add_value_length(largest)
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


def write_zeroed(
    shape: Shape, mix: str, path: Path, layer_types: Sequence[gguf.GGMLQuantizationType] = ()
) -> list[Placement]:
    """Writes a whole file whose weights are a hole, and returns where each tensor lies."""
    writer = gguf.GGUFWriter(path, shape.architecture)
    _add_settings(writer, shape, mix)
    _add_tokenizer(writer, shape)
    sized = []
    for tensor in tensors(shape):
        kind = tensor_type(tensor, shape, mix)
        if layer_types and tensor.layer is not None and len(tensor.dimensions) > 1:
            kind = layer_types[tensor.layer]
        size = stored_bytes(tensor, kind)
        writer.add_tensor_info(tensor.name, tensor.dimensions, np.dtype(np.float32), size, raw_dtype=kind)
        sized.append((tensor, kind, size))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()

    placements = []
    offset = writer.ggml_pad(path.stat().st_size, writer.data_alignment)
    for tensor, kind, size in sized:
        stands_out = shape.experts and not shape.tied and tensor.role == "token_embd"
        placements.append(
            Placement(tensor, kind, offset, size, ROUTED_EMBEDDING_DEVIATION if stands_out else WEIGHT_DEVIATION)
        )
        offset += writer.ggml_pad(size, writer.data_alignment)
    os.truncate(path, offset)
    return placements


@functools.cache
def _block_pool(kind: gguf.GGMLQuantizationType, deviation: float) -> NDArray[np.uint8]:
    block_weights, _ = gguf.GGML_QUANT_SIZES[kind]
    return random_blocks(kind, POOL_BLOCKS[block_weights], deviation, np.random.default_rng(kind.value))


def _fill(file: NDArray[np.uint8], placement: Placement) -> None:
    target = file[placement.offset : placement.offset + placement.size]
    role, suffix = placement.tensor.role, placement.tensor.suffix
    if suffix == "scale" or (suffix != "bias" and (role in GAINS or "norm" in role)):
        target.view(np.float32)[:] = GAINS.get(role, 1.0)
        return
    pool = _block_pool(placement.kind, placement.deviation)
    source = pool[np.random.default_rng(placement.offset).integers(len(pool)) :].ravel()
    while target.size:
        count = min(target.size, source.size)
        target[:count] = source[:count]
        target, source = target[count:], pool.ravel()


def write_random_gguf(
    shape: Shape, mix: str, path: Path, layer_types: Sequence[gguf.GGMLQuantizationType] = ()
) -> None:
    """`layer_types` gives each layer's matrices one type, in place of the mix's."""
    partial = path.with_suffix(".partial")
    placements = write_zeroed(shape, mix, partial, layer_types)
    for placement in placements:
        _block_pool(placement.kind, placement.deviation)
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
