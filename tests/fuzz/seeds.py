"""Writes small valid inputs for each fuzzer, with the formats' own libraries: seeds.py FOLDER."""

import json
import sys
from collections import OrderedDict
from pathlib import Path

import gguf
import numpy as np
import safetensors.numpy
import torch

ARCHITECTURES = ["llama", "qwen3moe", "qwen35", "lfm2", "phi3", "gemma2", "gemma3", "gemma4", "bert", "gpt2"]
COUNTS = ["block_count", "context_length", "embedding_length", "feed_forward_length", "expert_count", "pooling_type"]
COUNTS += [f"attention.{key}" for key in ("head_count", "head_count_kv", "key_length", "key_length_swa")]
COUNTS += [f"ssm.{key}" for key in ("conv_kernel", "state_size", "group_count", "time_step_rank", "inner_size")]
COUNTS += ["shortconv.l_cache", "rope.dimension_count", "rope.scaling.original_context_length"]
REALS = ["attention.layer_norm_rms_epsilon", "attention.layer_norm_epsilon", "rope.scaling.factor"]

SHADER = """#define WIDTH 4 // four
#include "part"
#if defined(GIVEN) && !defined OTHER || WIDTH
const a = TWICE;
#elif GIVEN
#undef WIDTH
#else
#ifdef WIDTH
#endif
#endif
\f#ifndef TWICE
#define TWICE (WIDTH + WIDTH)
#endif
"""
SUBTITLES = """1
00:00:01,000 --> 00:00:02,500 X1:40
{\\an8}<i>Dr. Lee is here. Is <b>he</b>
well?</i>

2
00:00:03,000 --> 00:00:04,000
- <font color="red">你好。</font>
— 12
3
"""


def ones(*shape, dtype=np.float16):
    return np.ones(shape, dtype)


def write_gguf(path, architecture, tensors, add_keys=lambda writer: None):
    writer = gguf.GGUFWriter(path, architecture)
    add_keys(writer)
    for name, values in tensors.items():
        writer.add_tensor(name, values, raw_dtype=gguf.GGMLQuantizationType.Q8_0 if values.dtype == np.uint8 else None)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_settings(writer):
    for key in COUNTS:
        writer.add_uint32(f"{writer.arch}.{key}", 2)
    for key in REALS:
        writer.add_float32(f"{writer.arch}.{key}", 0.5)
    if writer.arch == "gemma4":
        writer.add_array("gemma4.attention.sliding_window_pattern", [True, False])
    writer.add_array("tokenizer.ggml.tokens", ["a", "b"])


def add_adapter_keys(writer):
    writer.add_string("adapter.type", "lora")
    writer.add_float32("adapter.lora.alpha", 2)


def add_other_keys(writer):
    writer.add_custom_alignment(8)
    writer.add_array("nested", [[1, 2], [3]])
    writer.add_array("long", ["x"] * 1025)
    writer.add_uint16("split.count", 1)


def rwkv(version):
    names = {
        5: {"ln_x.weight": (4,), "time_decay": (2, 2), "time_first": (2, 2)},
        6: {"time_maa_x": (1, 1, 4), "time_faaaa": (2, 2), "time_maa_w1": (4, 5), "time_maa_w2": (5, 1, 4)},
        7: {"r_k": (2, 2), "x_x": (6, 4), "w1": (4, 2), "w2": (2, 4)},
    }[version] | {"key.weight": (4, 4), "time_state": (2, 2, 2)}
    tensors = {"emb.weight": ones(2, 4), "blocks.0.ln1.weight": ones(4), "blocks.0.ffn.key.weight": ones(2, 4)}
    return tensors | {f"blocks.0.att.{name}": ones(*shape) for name, shape in names.items()}


def gguf_seeds(folder):
    for architecture in ARCHITECTURES:
        tensors = {"token_embd.weight": ones(2, 2), "blk.0.attn_q.weight": ones(1, 34, dtype=np.uint8)}
        tensors["blk.1.ffn_gate_up_exps.weight"] = ones(2, 2, 2)
        write_gguf(folder / architecture, architecture, tensors, add_settings)
    write_gguf(folder / "adapter", "llama", {"blk.0.attn_q.weight.lora_a": ones(1, 2)}, add_adapter_keys)
    write_gguf(folder / "keys", "other", {}, add_other_keys)
    for version, own in {6: {"first": (4,), "w2": (5, 4, 1)}, 7: {"r_k": (4,), "w1": (2, 4)}}.items():
        own |= {"key": (4, 4), "lerp_x": (4,), "lerp_fused": (version - 1, 1, 1, 4)}
        tensors = {"token_embd.weight": ones(2, 4), "blk.0.channel_mix_key.weight": ones(2, 4)}
        tensors |= {f"blk.0.time_mix_{name}.weight": ones(*shape) for name, shape in own.items()}
        write_gguf(folder / f"rwkv{version}", f"rwkv{version}", tensors, lambda writer: writer.add_wkv_head_size(2))


def safetensors_seeds(folder):
    state = {"shape": [1, 64], "blocksize": 64}
    packed = {"w.weight": ones(32, 1, dtype=np.uint8), "w.weight.quant_map": ones(16, dtype=np.float32)}
    nested = {"absmax": ones(1, dtype=np.uint8), "nested_absmax": ones(2), "nested_quant_map": ones(512)}
    files = {f"rwkv{version}": rwkv(version) for version in (5, 6, 7)}
    for name, scales, settings in [
        ("plain", {"absmax": ones(2)}, state),
        ("nested", nested, state | {"nested_blocksize": 256, "nested_offset": 0.5}),
    ]:
        scales["quant_state.bitsandbytes__nf4"] = np.frombuffer(json.dumps(settings).encode(), np.uint8)
        files[name] = packed | {f"w.weight.{key}": values for key, values in scales.items()}
    files["experts"] = {f"a.experts.{i}.up_proj.weight": ones(2, 2) for i in range(2)}
    files["experts"] |= {"b.experts.gate_up_proj": ones(2, 2, 1)}
    files["edges"] = {"scalar": ones(), "empty": ones(0, 3), "ids": ones(2, dtype=np.int64)}
    for name, tensors in files.items():
        safetensors.numpy.save_file(tensors, folder / name, {"format": "pt"})


def as_torch(tensors):
    return {name: torch.from_numpy(values) for name, values in tensors.items()}


def pickle_seeds(folder):
    shared = torch.ones(3, 4)
    views = OrderedDict(a=shared.T, b=shared[1:, ::2], c=torch.nn.Parameter(shared), d=torch.tensor(1))
    contents = {"views": views, "training": {"state_dict": views, "step": 1 << 40, "rate": 0.1, "seen": [None, True]}}
    for name, content in (contents | {f"rwkv{version}": as_torch(rwkv(version)) for version in (6, 7)}).items():
        torch.save(content, folder / f"{name}.zip", pickle_protocol=4 if name == "training" else 2)
        torch.save(content, folder / f"{name}.old", _use_new_zipfile_serialization=False)


def state_seeds(folder):
    metadata = {"format": "weft-state", "version": "1", "model": "0123456789abcdef"}
    safetensors.numpy.save_file({"state": ones(4, dtype=np.float32)}, folder / "saved", metadata)
    tuned = {f"blocks.{layer}.att.time_state": ones(2, 2, 2) for layer in range(2)}
    safetensors.numpy.save_file(tuned, folder / "converted")
    torch.save(as_torch(tuned), folder / "tuned.pth")


def wgsl_seeds(folder):
    (folder / "shader").write_text(SHADER)


def srt_seeds(folder):
    for encoding, newline in [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")]:
        (folder / encoding).write_text(SUBTITLES, encoding=encoding, newline=newline)


if __name__ == "__main__":
    for write in (gguf_seeds, safetensors_seeds, pickle_seeds, state_seeds, wgsl_seeds, srt_seeds):
        folder = Path(sys.argv[1], write.__name__.removesuffix("_seeds"))
        folder.mkdir(parents=True, exist_ok=True)
        write(folder)
