"""Small RWKV models with every parameter random, in each kind of file, and the `rwkv` package as their reference."""

import ast
import contextlib
import functools
import importlib.util
import io
import json
import os
import re
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import gguf
import rwkv
import safetensors.torch
import torch
from rwkv.rwkv_tokenizer import TRIE_TOKENIZER
from torch.nn import functional

WORLD_VOCABULARY = Path(rwkv.__file__).with_name("rwkv_vocab_v20230424.txt")
VERSIONS = ["4", "5.0", "5.1", "5.2", "6", "7"]
WIDTH, HEADS, HIDDEN, VOCABULARY = 128, 2, 256, 512
RANKS = {"w": 32, "a": 32, "v": 64, "g": WIDTH}  # A square matrix does not show which way round it is stored.
LOW_RANK = re.compile(r"[._][wavg][12]$")


def _time_mix_shapes(version):
    vector, by_head, mixes = (1, 1, WIDTH), (HEADS, WIDTH // HEADS), "kvr" if version < "5.1" else "kvrg"
    projections = ["receptance", "key", "value", "output", *(["gate"] if "5.1" <= version < "7" else [])]
    shapes = {f"{name}.weight": (WIDTH, WIDTH) for name in projections}
    if version >= "5":
        shapes |= {"ln_x.weight": (WIDTH,), "ln_x.bias": (WIDTH,)}
    if version < "6":
        size = {"4": (WIDTH,), "5.2": by_head}.get(version, (HEADS,))
        shapes |= {f"time_mix_{letter}": vector for letter in mixes}
        return shapes | {"time_decay": size, "time_first" if version < "5.1" else "time_faaaa": size}
    if version == "6":
        shapes |= {f"time_maa_{letter}": vector for letter in "xwkvrg"} | {"time_decay": vector, "time_faaaa": by_head}
        shapes |= {"time_maa_w1": (WIDTH, 160), "time_maa_w2": (5, 32, WIDTH)}
        return shapes | {"time_decay_w1": (WIDTH, 64), "time_decay_w2": (64, WIDTH)}
    shapes |= {f"x_{letter}": vector for letter in "rwkvag"} | dict.fromkeys(["w0", "a0", "v0", "k_k", "k_a"], vector)
    for letter, rank in RANKS.items():
        shapes |= {f"{letter}1": (WIDTH, rank), f"{letter}2": (rank, WIDTH)}
    return shapes | {"r_k": by_head}


def _shapes(version, layers):
    channel_mix = {"key.weight": (HIDDEN, WIDTH), "value.weight": (WIDTH, HIDDEN)}
    if version == "7":
        channel_mix["x_k"] = (1, 1, WIDTH)
    else:
        channel_mix["receptance.weight"] = (WIDTH, WIDTH)
        channel_mix |= {f"time_{'maa' if version == '6' else 'mix'}_{letter}": (1, 1, WIDTH) for letter in "kr"}
    shapes = dict.fromkeys(["emb.weight", "head.weight"], (VOCABULARY, WIDTH))
    norms = ["blocks.0.ln0", "ln_out"]
    for layer in range(layers):
        norms += [f"blocks.{layer}.ln1", f"blocks.{layer}.ln2"]
        shapes |= {f"blocks.{layer}.att.{name}": shape for name, shape in _time_mix_shapes(version).items()}
        shapes |= {f"blocks.{layer}.ffn.{name}": shape for name, shape in channel_mix.items()}
    return shapes | {f"{norm}.{part}": (WIDTH,) for norm in norms for part in ("weight", "bias")}


def random_tensor(name, shape):
    """Its values are exact in both bf16 and f16."""
    if LOW_RANK.search(name) or (name.endswith(".weight") and len(shape) == 2):
        values = torch.randn(shape) / WIDTH**0.5
    elif re.search(r"(time_mix|time_maa|\.x)_.$", name):
        values = torch.rand(shape)
    else:
        values = 0.5 * torch.randn(shape) + {"weight": 1, "time_decay": -2}.get(name.split(".")[-1], 0)
    return values.bfloat16().half().float()


@functools.cache
def _package(seventh):
    """The package chooses its model when it is imported."""
    spec = importlib.util.find_spec("rwkv.model")
    module = importlib.util.module_from_spec(spec)
    os.environ.update(RWKV_JIT_ON="0", RWKV_CUDA_ON="0", RWKV_V7_ON=str(int(seventh)))
    # TorchScript would hide its products from `support.reference`.
    with mock.patch.multiple(torch.jit, script=lambda f: f, script_method=lambda f: f, ScriptModule=torch.nn.Module):
        spec.loader.exec_module(module)
    return module


class _AsLinear(torch.overrides.TorchFunctionMode):
    """Spells products with weights in the way that `support.reference` looks for."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function.__name__ in ("matmul", "__matmul__") and args[1].ndim == 2:
            return functional.linear(args[0], args[1].T)
        return function(*args, **(kwargs or {}))


class Oracle:
    """The `rwkv` package's model, called as one of transformers' is. `start` is a state in the package's form."""

    def __init__(self, version, tensors, folder, start=None):
        torch.save(tensors, folder / "oracle.pth")
        with contextlib.redirect_stdout(io.StringIO()):
            self.model = _package(version == "7").RWKV(str(folder / "oracle"), "cpu fp32")
        (folder / "oracle.pth").unlink()
        self.start = start

    def __call__(self, ids, use_cache):
        with _AsLinear():
            state = self.start and [part.clone() for part in self.start]
            return SimpleNamespace(logits=self.model.forward(ids[0].tolist(), state, full_output=True)[0][None])


def converted(tensors):
    """As web-rwkv's converter leaves them."""
    result = {}
    for name, tensor in tensors.items():
        flipped = LOW_RANK.search(name) or name.endswith(("time_state", "lora_A"))
        for old, new in [("faaaa", "first"), ("time_maa", "time_mix"), ("lora_A", "lora.0"), ("lora_B", "lora.1")]:
            name = name.replace(old, new)
        result[name] = (tensor.transpose(-1, -2) if flipped else tensor).half().contiguous()
    return result


def _transformers_name(name):
    """For versions 4 to 6."""
    for old, new in [("emb.", "embeddings."), ("ln0", "pre_ln"), (".att.", ".attention."), (".ffn.", ".feed_forward.")]:
        name = name.replace(old, new)
    words = {"k": "key", "v": "value", "r": "receptance", "g": "gate"}
    name = re.sub(r"(?<=time_mix_).$", lambda letter: words[letter[0]], name)
    return name if name == "head.weight" else f"rwkv.{name}"


def _fla_name(name):
    """For version 7, as flash-linear-attention has it."""
    parts = {"emb": "embeddings", "ln_out": "norm", "blocks": "layers", "ln0": "pre_norm", "ln1": "attn_norm"}
    parts |= {"ln2": "ffn_norm", "att": "attn", "ln_x": "g_norm"}
    if ".att." in name:
        parts |= {word: f"{word[0]}_proj" for word in ("receptance", "key", "value", "output")}
        ends = ["2.bias", "0.weight", "2.weight"]
        parts |= {f"{letter}{i}": f"{letter}_lora.lora.{end}" for letter in "wavg" for i, end in enumerate(ends)}
    return "lm_head.weight" if name == "head.weight" else "model." + ".".join(parts.get(p, p) for p in name.split("."))


class TinyRwkv:
    def __init__(self, version, folder, layers=7):
        torch.manual_seed(VERSIONS.index(version))
        self.version, self.folder, self.layers = version, folder, layers
        self.tensors = {name: random_tensor(name, shape) for name, shape in _shapes(version, layers).items()}
        self.vocabulary = folder / WORLD_VOCABULARY.name
        self.vocabulary.write_bytes(b"".join(WORLD_VOCABULARY.read_bytes().splitlines(True)[: VOCABULARY - 7]))
        self.tokenizer = TRIE_TOKENIZER(self.vocabulary)
        self.model = Oracle(version, self.tensors, folder)

    def ids(self, count):
        return torch.randint(1, VOCABULARY - 7, (count,), generator=torch.Generator().manual_seed(count)).tolist()

    @functools.cached_property
    def pth(self):
        torch.save({name: tensor.bfloat16() for name, tensor in self.tensors.items()}, self.folder / "model.pth")
        return self.folder / "model.pth"

    @functools.cached_property
    def st(self):
        safetensors.torch.save_file(converted(self.tensors), self.folder / "model.st")
        return self.folder / "model.st"

    def _folder_tensors(self):
        if self.version < "7":
            return {_transformers_name(name): tensor for name, tensor in self.tensors.items()}
        kept = {name: tensor for name, tensor in self.tensors.items() if not re.match(r"blocks\.0\.att\.v\d", name)}
        return {_fla_name(name): t.T.contiguous() if LOW_RANK.search(name) else t for name, t in kept.items()}

    @functools.cached_property
    def safetensors(self):
        folder = self.folder / "folder"
        folder.mkdir()
        safetensors.torch.save_file(self._folder_tensors(), folder / "model.safetensors")
        config = {"model_type": "rwkv" + self.version[0].strip("4"), "rescale_every": 6}
        (folder / "config.json").write_text(json.dumps(config))
        (folder / self.vocabulary.name).write_bytes(self.vocabulary.read_bytes())
        return folder

    def _gguf_tensors(self, architecture):
        """Names come from llama.cpp's own table, and layouts are those of its converter."""
        table = gguf.get_tensor_name_map(architecture, self.layers)
        letters, stem = ("wkvrg", "time_maa_") if self.version == "6" else ("rwkvag", "x_")
        for name, tensor in self.tensors.items():
            layer = int(name.split(".")[1]) if name.startswith("blocks.") else 0
            if re.search(rf"att\.{stem}[{letters}]$", name):
                if name.endswith(letters[0]):
                    fused = torch.stack([self.tensors[name[:-1] + letter] for letter in letters])
                    yield f"blk.{layer}.time_mix_lerp_fused.weight", fused
                continue
            if re.match(r"blocks\.0\.att\.v\d", name):  # Unused, and given the shapes of another's.
                tensor = self.tensors[name.replace("att.v", "att.a")]
            tensor = tensor.transpose(-1, -2) if LOW_RANK.search(name) else tensor.squeeze()
            if self.version == "6" and name.endswith(("output.weight", "ffn.value.weight")):
                tensor = tensor / 2 ** (layer // 6)
            theirs = _transformers_name(name)
            if self.version == "7":
                theirs = theirs.replace("rwkv.blocks.0.pre_ln", "model.pre_ln").replace("rwkv.blocks", "model.layers")
            theirs = table.get_name(theirs, try_suffixes=(".weight", ".bias"))
            tensor = tensor.flatten() if name.endswith("r_k") else tensor
            yield theirs if theirs.endswith((".weight", ".bias")) else theirs + ".weight", tensor

    @functools.cached_property
    def gguf(self):
        """llama.cpp has versions 6 and 7."""
        path = self.folder / "model.gguf"
        writer = gguf.GGUFWriter(path, f"rwkv{self.version}")
        writer.add_context_length(2**20)
        writer.add_block_count(self.layers)
        writer.add_embedding_length(WIDTH)
        writer.add_feed_forward_length(HIDDEN)
        writer.add_head_count(0)
        writer.add_layer_norm_eps(1e-5)
        writer.add_wkv_head_size(WIDTH // HEADS)
        if self.version == "6":
            writer.add_rescale_every_n_layers(6)
            writer.add_time_mix_extra_dim(32)
            writer.add_time_decay_extra_dim(64)
        else:
            writer.add_decay_lora_rank(RANKS["w"])
            writer.add_iclr_lora_rank(RANKS["a"])
            writer.add_value_residual_mix_lora_rank(RANKS["v"])
            writer.add_gate_lora_rank(RANKS["g"])
        words = [repr(self.tokenizer.idx2token[i])[2:-1] for i in sorted(self.tokenizer.idx2token)]
        pads = [f"[PAD{i}]" for i in range(1 + len(words), VOCABULARY)]
        kinds = gguf.TokenType
        writer.add_tokenizer_model("rwkv")
        writer.add_token_list(["<s>", *words, *pads])
        writer.add_token_types([kinds.CONTROL] + [kinds.NORMAL] * len(words) + [kinds.UNUSED] * len(pads))
        writer.add_chat_template("rwkv-world")
        for name, tensor in self._gguf_tensors(gguf.MODEL_ARCH[f"RWKV{self.version}"]):
            writer.add_tensor(name, tensor.contiguous().numpy())
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return path


def vocabulary_as_json():
    """The World vocabulary as web-rwkv keeps it."""
    lines = WORLD_VOCABULARY.read_bytes().decode().split("\r\n")
    tokens = {line.split()[0]: ast.literal_eval(line[line.index(" ") + 1 : line.rindex(" ")]) for line in lines if line}
    return json.dumps({number: token if isinstance(token, str) else list(token) for number, token in tokens.items()})
