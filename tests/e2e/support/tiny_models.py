"""A small random checkpoint of each model family, written by transformers."""

import copy
import functools
from dataclasses import dataclass

import gguf
import numpy as np
import torch
import transformers

from bench.random_blocks import random_blocks
from support.corpus import english_text
from support.gguf_export import adds_one, export_gguf, is_weight_matrix, random_tensors
from support.routing import with_clear_routes
from support.tiny_tokenizers import tiny_tokenizer

# More rows than the tokenizer has entries, as in Qwen, and no multiple of any tile.
VOCABULARY = 1003
COMMON = {"vocab_size": VOCABULARY, "num_hidden_layers": 2, "bos_token_id": 1, "eos_token_id": 2}


@dataclass(frozen=True)
class Family:
    config: transformers.PreTrainedConfig
    tokenizer_kind: str
    stored_type: torch.dtype


def _decoder(config_class, heads, kv_heads, **settings):
    sizes = {"hidden_size": 256, "intermediate_size": 512, "max_position_embeddings": 131072}
    return config_class(num_attention_heads=heads, num_key_value_heads=kv_heads, **(COMMON | sizes | settings))


def _llama3_rope(factor):
    """A short original context makes the scaling show within a few hundred tokens."""
    bands = {"low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 256}
    return {"rope_type": "llama3", "rope_theta": 5e5, "factor": factor, **bands}


def _longrope(pairs, **settings):
    """The original context lies between the tests' short and long prompts."""
    factors = {"short_factor": np.linspace(1, 2, pairs).tolist(), "long_factor": np.linspace(1.5, 30, pairs).tolist()}
    rope = {"rope_type": "longrope", "rope_theta": 1e4, "original_max_position_embeddings": 256, **factors, **settings}
    return {"rope_parameters": rope, "original_max_position_embeddings": 256, "pad_token_id": 0}


# Narrow, since these have the layers of a whole pattern. GGUF implies a `query_pre_attn_scalar` of the head size.
NARROW = {"hidden_size": 128, "intermediate_size": 192}
GEMMA = NARROW | {"head_dim": 64, "query_pre_attn_scalar": 64, "sliding_window": 50}
GEMMA3_ROPE = {
    "full_attention": {"rope_type": "linear", "rope_theta": 1e6, "factor": 8.0},
    "sliding_attention": {"rope_type": "default", "rope_theta": 1e4},
}
GEMMA4 = NARROW | {"head_dim": 32, "global_head_dim": 64, "sliding_window": 50, "final_logit_softcapping": 4.0}
LOCAL, GLOBAL = "sliding_attention", "full_attention"
EXPERTS = {"num_experts": 6, "moe_intermediate_size": 64}
DELTA_NET = {"linear_key_head_dim": 32, "linear_value_head_dim": 32, "linear_num_key_heads": 2, "head_dim": 64}

FAMILIES = {
    "llama2": Family(
        _decoder(transformers.LlamaConfig, 8, 8, max_position_embeddings=4096), "sentencepiece", torch.float16
    ),
    "llama3.1": Family(
        _decoder(transformers.LlamaConfig, 4, 2, rope_parameters=_llama3_rope(8.0)), "llama-bpe", torch.bfloat16
    ),
    "llama3.2": Family(
        _decoder(transformers.LlamaConfig, 4, 1, rope_parameters=_llama3_rope(32.0), tie_word_embeddings=True),
        "llama-bpe",
        torch.bfloat16,
    ),
    "mistral": Family(
        _decoder(transformers.MistralConfig, 4, 2, head_dim=128, sliding_window=50), "sentencepiece", torch.bfloat16
    ),
    "qwen2": Family(
        _decoder(
            transformers.Qwen2Config,
            7,
            1,
            hidden_size=448,
            intermediate_size=608,
            rope_parameters={"rope_type": "default", "rope_theta": 1e6},
        ),
        "qwen2",
        torch.bfloat16,
    ),
    "qwen3": Family(_decoder(transformers.Qwen3Config, 4, 2, head_dim=64, **NARROW), "qwen2", torch.bfloat16),
    "smollm3": Family(
        _decoder(transformers.SmolLM3Config, 4, 2, num_hidden_layers=5, pad_token_id=0, **NARROW),
        "smaug-bpe",
        torch.bfloat16,
    ),
    "phi3": Family(
        _decoder(transformers.Phi3Config, 2, 2, hidden_size=192, sliding_window=300, pad_token_id=0),
        "phi3",
        torch.bfloat16,
    ),
    "phi4-mini": Family(
        _decoder(transformers.Phi3Config, 4, 2, tie_word_embeddings=True, **_longrope(24, partial_rotary_factor=0.75)),
        "gpt-4o",
        torch.bfloat16,
    ),
    "gemma2": Family(
        _decoder(
            transformers.Gemma2Config,
            4,
            2,
            num_hidden_layers=3,
            attn_logit_softcapping=3.0,
            final_logit_softcapping=4.0,
            **GEMMA,
        ),
        "gemma",
        torch.bfloat16,
    ),
    "gemma3": Family(
        _decoder(transformers.Gemma3TextConfig, 4, 1, num_hidden_layers=7, rope_parameters=GEMMA3_ROPE, **GEMMA),
        "gemma",
        torch.bfloat16,
    ),
    "qwen3-moe": Family(
        _decoder(
            transformers.Qwen3MoeConfig,
            4,
            2,
            head_dim=64,
            num_experts_per_tok=2,
            norm_topk_prob=True,
            **EXPERTS,
            **NARROW,
        ),
        "qwen2",
        torch.bfloat16,
    ),
    "qwen3.5": Family(
        _decoder(
            transformers.Qwen3_5TextConfig,
            4,
            2,
            num_hidden_layers=4,
            full_attention_interval=3,
            linear_num_value_heads=6,
            **DELTA_NET,
            **NARROW,
        ),
        "qwen35",
        torch.bfloat16,
    ),
    "qwen3.5-moe": Family(
        _decoder(
            transformers.Qwen3_5MoeTextConfig,
            2,
            1,
            full_attention_interval=2,
            linear_num_value_heads=2,
            num_experts_per_tok=3,
            shared_expert_intermediate_size=96,
            **DELTA_NET,
            **EXPERTS,
            **NARROW,
        ),
        "qwen35",
        torch.bfloat16,
    ),
    "lfm2": Family(
        _decoder(
            transformers.Lfm2Config, 4, 2, num_hidden_layers=4, full_attn_idxs=[2], block_multiple_of=96, **NARROW
        ),
        "lfm2",
        torch.bfloat16,
    ),
    "gemma4": Family(
        _decoder(
            transformers.Gemma4TextConfig,
            4,
            1,
            num_hidden_layers=7,
            layer_types=[LOCAL, GLOBAL, LOCAL, LOCAL, GLOBAL, LOCAL, GLOBAL],
            num_kv_shared_layers=2,
            use_double_wide_mlp=True,
            hidden_size_per_layer_input=32,
            vocab_size_per_layer_input=VOCABULARY,
            **GEMMA4,
        ),
        "gemma4",
        torch.bfloat16,
    ),
    "gemma4-moe": Family(
        _decoder(
            transformers.Gemma4TextConfig,
            4,
            2,
            layer_types=[LOCAL, GLOBAL],
            hidden_size_per_layer_input=0,
            attention_k_eq_v=True,
            num_global_key_value_heads=1,
            enable_moe_block=True,
            top_k_experts=2,
            **EXPERTS,
            **GEMMA4,
        ),
        "gemma4",
        torch.bfloat16,
    ),
    "gpt2": Family(transformers.GPT2Config(n_embd=192, n_head=3, n_positions=2048, **COMMON), "gpt-2", torch.float32),
}


def _deviation(name, config, parameter):
    """Keeps activations near 1 and attention scores near 2, so that each query favours a few keys."""
    if any(table in name for table in ("embed_tokens", "wte", "wpe", "lm_head")):
        return 2 * config.hidden_size**-0.5
    inputs = parameter.shape[0 if config.model_type == "gpt2" else -1]
    return inputs**-0.5 * (
        1.5 if any(role in name for role in ("q_proj", "k_proj", "qkv_proj", "c_attn", "query", "key")) else 1
    )


def randomize(model):
    """Every parameter, norms and biases too."""
    config = model.config.get_text_config()
    model.eval().requires_grad_(False)
    generator = torch.Generator().manual_seed(0)
    for name, parameter in random_tensors(model):
        noise = torch.randn(parameter.shape, generator=generator)
        if parameter.ndim >= 2:
            values = noise * _deviation(name, config, parameter)
        else:
            values = 0.2 * noise + (name.endswith(("weight", "scale", "scalar")) and not adds_one(name, config))
        if name.endswith("A_log"):
            values = noise - 2  # Some heads remember for many tokens.
        if name.endswith("q_norm.weight") and config.model_type == "gemma4_text":
            values /= 4  # Nothing else scales its scores.
        parameter.copy_(values.bfloat16().half())  # Exact in every stored type.
    return model


def random_model(config):
    attention = "eager" if config.model_type == "gemma2" else "sdpa"  # Only that one caps the scores.
    model = randomize(
        transformers.AutoModelForCausalLM.from_config(copy.deepcopy(config), attn_implementation=attention)
    )
    if not config.tie_word_embeddings:
        model.lm_head.weight[config.eos_token_id] = 0  # Greedy replies never end by themselves.
    return model


class TinyModel:
    def __init__(self, name, directory):
        self.family = FAMILIES[name]
        self.directory = directory
        self.model = random_model(self.family.config)
        self.tokenizer = tiny_tokenizer(self.family.tokenizer_kind)

    def ids(self, count):
        return with_clear_routes(self.model, self.tokenizer.encode(english_text()[:20_000])[:count])

    def save(self, folder, **options):
        copy.deepcopy(self.model).to(self.family.stored_type).save_pretrained(folder, **options)
        self.tokenizer.save_pretrained(folder)
        return folder

    def export(self, path, encoded=None, **options):
        return export_gguf(self.model, self.tokenizer, self.family.tokenizer_kind, path, encoded, **options)

    @functools.cached_property
    def safetensors(self):
        return self.save(self.directory / "safetensors")

    @functools.cached_property
    def gguf(self):
        return self.export(self.directory / "f16.gguf")

    def with_random_blocks(self, kinds, path):
        """Writes a GGUF file whose matrices are random bytes of each type in turn. Returns its f32 twin."""
        twin, encoded, rng = copy.deepcopy(self.model), {}, np.random.default_rng(0)
        matrices = [
            (name, parameter) for name, parameter in twin.named_parameters() if is_weight_matrix(name, parameter)
        ]
        for index, (name, parameter) in enumerate(matrices):
            kind = kinds[index % len(kinds)]
            count = parameter.numel() // gguf.GGML_QUANT_SIZES[kind][0]
            rows = random_blocks(kind, count, _deviation(name, twin.config, parameter), rng).reshape(
                *parameter.shape[:-1], -1
            )
            encoded[name] = kind, rows
            parameter.copy_(torch.from_numpy(gguf.quants.dequantize(rows, kind)))
        self.export(path, encoded)
        return twin
