"""The sizes of well-known models, and the tensors that a GGUF file of each holds."""

from collections.abc import Iterator
from dataclasses import dataclass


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

    @property
    def head_size(self) -> int:
        return self.own_head_size or self.width // self.heads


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
        return f"{prefix}{self.role}.{self.suffix}"


def _layer_weights(shape: Shape) -> dict[str, tuple[int, ...]]:
    width, query_width, kv_width = shape.width, shape.heads * shape.head_size, shape.kv_heads * shape.head_size
    common = {
        "attn_norm": (width,),
        "attn_output": (width, query_width),
        "ffn_norm": (width,),
        "ffn_up": (shape.feed_forward, width),
        "ffn_down": (width, shape.feed_forward),
    }
    if shape.architecture == "gpt2":
        return {**common, "attn_qkv": (3 * width, width)}
    if shape.architecture == "phi3":
        return {**common, "attn_qkv": (query_width + 2 * kv_width, width), "ffn_up": (2 * shape.feed_forward, width)}
    if shape.architecture in ("qwen3", "gemma3"):
        common |= {"attn_q_norm": (shape.head_size,), "attn_k_norm": (shape.head_size,)}
    if shape.architecture in ("gemma2", "gemma3"):
        common |= {"post_attention_norm": (width,), "post_ffw_norm": (width,)}
    return {
        **common,
        "attn_q": (query_width, width),
        "attn_k": (kv_width, width),
        "attn_v": (kv_width, width),
        "ffn_gate": (shape.feed_forward, width),
    }


def tensors(shape: Shape) -> Iterator[Tensor]:
    gpt2 = shape.architecture == "gpt2"
    yield Tensor("token_embd", (shape.vocabulary, shape.width))
    yield Tensor("output_norm", (shape.width,))
    if not shape.tied:
        yield Tensor("output", (shape.vocabulary, shape.width))
    if shape.rope_factors:
        yield Tensor("rope_freqs", (shape.head_size // 2,))
    if gpt2:
        yield Tensor("position_embd", (shape.context, shape.width))
        yield Tensor("output_norm", (shape.width,), suffix="bias")
    for layer in range(shape.layers):
        for role, dimensions in _layer_weights(shape).items():
            yield Tensor(role, dimensions, layer)
            if gpt2 or (shape.architecture == "qwen2" and role in ("attn_q", "attn_k", "attn_v")):
                yield Tensor(role, dimensions[:1], layer, "bias")
