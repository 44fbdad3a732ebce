"""The sizes of well-known models, and the tensors that a GGUF file of each holds."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Experts:
    count: int
    chosen: int
    hidden: int


@dataclass(frozen=True)
class Shape:
    architecture: str
    pre_tokenizer: str
    layers: int
    width: int
    feed_forward: int
    heads: int
    kv_heads: int
    vocabulary: int
    context: int
    tied: bool
    rope_base: float = 0
    rope_factors: bool = False
    own_head_size: int = 0
    window: int = 0
    experts: Experts | None = None
    full_layers: tuple[int, ...] = ()  # In hybrids and Gemma 4, those that attend to every key.
    value_heads: int = 0  # Of Qwen3.5's DeltaNet.
    global_kv_heads: int = 0  # Gemma 4's, where keys are values too.
    shared_layers: int = 0  # Gemma 4's last, which have no keys and a wider feed-forward.
    layer_input: int = 0

    @property
    def head_size(self) -> int:
        return self.own_head_size or self.width // self.heads

    def kv_heads_of(self, layer: int) -> int:
        if self.architecture == "gemma4" and layer in self.full_layers:
            return self.global_kv_heads or self.kv_heads
        return self.kv_heads if self.architecture != "lfm2" or layer in self.full_layers else 0

    def feed_forward_of(self, layer: int) -> int:
        return self.feed_forward * (2 if layer >= self.layers - self.shared_layers else 1)


DELTA_KEY_HEADS, DELTA_HEAD_SIZE, DELTA_TAPS, LFM2_TAPS = 16, 128, 4, 3


def _every(period: int, layers: int) -> tuple[int, ...]:
    return tuple(range(period - 1, layers, period))


SHAPES = {
    "llama-3.2-1b": Shape("llama", "llama-bpe", 16, 2048, 8192, 32, 8, 128256, 131072, True, 5e5, rope_factors=True),
    "llama-3.1-8b": Shape("llama", "llama-bpe", 32, 4096, 14336, 32, 8, 128256, 131072, False, 5e5, rope_factors=True),
    "qwen2.5-0.5b": Shape("qwen2", "qwen2", 24, 896, 4864, 14, 2, 151936, 32768, True, 1e6),
    "qwen2.5-7b": Shape("qwen2", "qwen2", 28, 3584, 18944, 28, 4, 152064, 32768, False, 1e6),
    "smollm2-135m": Shape("llama", "smollm", 30, 576, 1536, 9, 3, 49152, 8192, True, 1e5),
    "qwen3-0.6b": Shape("qwen3", "qwen2", 28, 1024, 3072, 16, 8, 151936, 40960, True, 1e6, own_head_size=128),
    "qwen3-8b": Shape("qwen3", "qwen2", 36, 4096, 12288, 32, 8, 151936, 40960, False, 1e6),
    "smollm3-3b": Shape("smollm3", "smaug-bpe", 36, 2048, 11008, 16, 4, 128256, 65536, True, 5e6),
    "phi-3-mini": Shape("phi3", "gpt-2", 32, 3072, 8192, 32, 32, 32064, 4096, False, 1e4),
    "gemma-2-2b": Shape(
        "gemma2", "gpt-2", 26, 2304, 9216, 8, 4, 256000, 8192, True, 1e4, own_head_size=256, window=4096
    ),
    "gemma-3-4b": Shape(
        "gemma3", "gpt-2", 34, 2560, 10240, 8, 4, 262208, 131072, True, 1e6, own_head_size=256, window=1024
    ),
    "qwen3-30b-a3b": Shape(
        "qwen3moe",
        "qwen2",
        48,
        2048,
        6144,
        32,
        4,
        151936,
        40960,
        False,
        1e6,
        own_head_size=128,
        experts=Experts(128, 8, 768),
    ),
    "qwen3.5-4b": Shape(
        "qwen35",
        "qwen35",
        32,
        2560,
        9216,
        16,
        4,
        248320,
        262144,
        True,
        1e7,
        own_head_size=256,
        full_layers=_every(4, 32),
        value_heads=32,
    ),
    "qwen3.5-35b-a3b": Shape(
        "qwen35moe",
        "qwen35",
        40,
        2048,
        512,
        16,
        2,
        248320,
        262144,
        False,
        1e7,
        own_head_size=256,
        full_layers=_every(4, 40),
        value_heads=32,
        experts=Experts(256, 8, 512),
    ),
    "lfm2-1.2b": Shape(
        "lfm2", "lfm2", 16, 2048, 8192, 32, 8, 65536, 128000, True, 1e6, full_layers=(2, 5, 8, 10, 12, 14)
    ),
    "gemma-4-e2b": Shape(
        "gemma4",
        "gpt-2",
        35,
        1536,
        6144,
        8,
        1,
        262144,
        131072,
        True,
        1e6,
        own_head_size=256,
        window=512,
        full_layers=_every(5, 35),
        shared_layers=20,
        layer_input=256,
    ),
    "gemma-4-26b-a4b": Shape(
        "gemma4",
        "gpt-2",
        30,
        2816,
        2112,
        16,
        8,
        262144,
        262144,
        True,
        1e6,
        own_head_size=256,
        window=1024,
        full_layers=_every(6, 30),
        global_kv_heads=2,
        experts=Experts(128, 8, 704),
    ),
    "gpt2": Shape("gpt2", "gpt-2", 12, 768, 3072, 12, 12, 50257, 1024, True),
    "tiny": Shape("llama", "llama-bpe", 2, 256, 512, 4, 2, 1024, 131072, False, 5e5, rope_factors=True),
}


@dataclass(frozen=True)
class Tensor:
    role: str
    dimensions: tuple[int, ...]  # Outermost first.
    layer: int | None = None
    suffix: str = "weight"

    @property
    def name(self) -> str:
        prefix = "" if self.layer is None else f"blk.{self.layer}."
        return f"{prefix}{self.role}.{self.suffix}".rstrip(".")


type Weights = dict[str, tuple[int, ...]]  # By role, or by "role:suffix" where the suffix is not "weight".


def _attention(shape: Shape, layer: int) -> Weights:
    kind, width = shape.architecture, shape.width
    is_global = kind == "gemma4" and layer in shape.full_layers
    head_size = shape.head_size * (2 if is_global else 1)
    queries, keys = shape.heads * head_size, shape.kv_heads_of(layer) * head_size
    weights: Weights = {"attn_output": (width, queries)}
    if kind in ("gpt2", "phi3"):
        return weights | {"attn_qkv": (queries + 2 * keys, width)}
    weights |= {"attn_q": (queries * (2 if shape.value_heads else 1), width), "attn_k": (keys, width)}
    if not (is_global and shape.global_kv_heads):
        weights |= {"attn_v": (keys, width)}
    if kind.startswith(("qwen3", "gemma3", "gemma4", "lfm2")):
        weights |= {"attn_q_norm": (head_size,), "attn_k_norm": (head_size,)}
    return weights


def _mixer(shape: Shape, layer: int) -> Weights:
    width, heads = shape.width, shape.value_heads
    if layer in shape.full_layers or not (heads or shape.architecture == "lfm2"):
        return _attention(shape, layer)
    if not heads:
        return {
            "shortconv.conv": (width, LFM2_TAPS),
            "shortconv.in_proj": (3 * width, width),
            "shortconv.out_proj": (width, width),
        }
    values, channels = heads * DELTA_HEAD_SIZE, (heads + 2 * DELTA_KEY_HEADS) * DELTA_HEAD_SIZE
    return {
        "attn_qkv": (channels, width),
        "attn_gate": (values, width),
        "ssm_alpha": (heads, width),
        "ssm_beta": (heads, width),
        "ssm_conv1d": (channels, DELTA_TAPS),
        "ssm_a:": (heads,),
        "ssm_dt:bias": (heads,),
        "ssm_norm": (DELTA_HEAD_SIZE,),
        "ssm_out": (width, values),
    }


def _gated(width: int, hidden: int, ending: str = "", *count: int) -> Weights:
    return {
        f"ffn_gate{ending}": (*count, hidden, width),
        f"ffn_up{ending}": (*count, hidden, width),
        f"ffn_down{ending}": (*count, width, hidden),
    }


def _feed_forward(shape: Shape, layer: int) -> Weights:
    kind, width, hidden = shape.architecture, shape.width, shape.feed_forward_of(layer)
    if kind in ("gpt2", "phi3"):
        return {"ffn_up": (hidden * (2 if kind == "phi3" else 1), width), "ffn_down": (width, hidden)}
    if not shape.experts:
        return _gated(width, hidden)
    count = shape.experts.count
    weights = {"ffn_gate_inp": (count, width)} | _gated(width, shape.experts.hidden, "_exps", count)
    if kind == "qwen35moe":
        weights |= _gated(width, hidden, "_shexp") | {"ffn_gate_inp_shexp": (width,)}
    if kind == "gemma4":
        weights |= _gated(width, hidden) | {"ffn_down_exps:scale": (count,)}
        weights |= dict.fromkeys(
            ["ffn_gate_inp:scale", "pre_ffw_norm_2", "post_ffw_norm_1", "post_ffw_norm_2"], (width,)
        )
    return weights


def _layer_weights(shape: Shape, layer: int) -> Weights:
    norms = ["attn_norm", "post_attention_norm" if shape.value_heads else "ffn_norm"]
    if shape.architecture.startswith("gemma"):
        norms += ["post_attention_norm", "post_ffw_norm"]
    weights: Weights = dict.fromkeys(norms, (shape.width,))
    if shape.architecture == "gemma4":
        weights["layer_output_scale"] = (1,)
    if size := shape.layer_input:
        weights |= {"inp_gate": (size, shape.width), "proj": (shape.width, size), "post_norm": (shape.width,)}
    return weights | _mixer(shape, layer) | _feed_forward(shape, layer)


def tensors(shape: Shape) -> Iterator[Tensor]:
    gpt2 = shape.architecture == "gpt2"
    yield Tensor("token_embd", (shape.vocabulary, shape.width))
    yield Tensor("token_embd_norm" if shape.architecture == "lfm2" else "output_norm", (shape.width,))
    if not shape.tied:
        yield Tensor("output", (shape.vocabulary, shape.width))
    if shape.rope_factors:
        yield Tensor("rope_freqs", (shape.head_size // 2,))
    if shape.architecture == "gemma4":
        yield Tensor("rope_freqs", (shape.head_size,))
    if size := shape.layer_input:
        yield Tensor("per_layer_token_embd", (shape.vocabulary, shape.layers * size))
        yield Tensor("per_layer_model_proj", (shape.layers * size, shape.width))
        yield Tensor("per_layer_proj_norm", (size,))
    if gpt2:
        yield Tensor("position_embd", (shape.context, shape.width))
        yield Tensor("output_norm", (shape.width,), suffix="bias")
    for layer in range(shape.layers):
        for name, dimensions in _layer_weights(shape, layer).items():
            role, has_suffix, suffix = name.partition(":")
            yield Tensor(role, dimensions, layer, suffix if has_suffix else "weight")
            if gpt2 or (shape.architecture == "qwen2" and role in ("attn_q", "attn_k", "attn_v")):
                yield Tensor(role, dimensions[:1], layer, "bias")
