"""The logits that transformers computes in f32, and how far weft's may lie from them.

weft accumulates in f32 and keeps the residual stream in f32. It rounds in three places:

| where                                                        | to                  | relative error |
| ------------------------------------------------------------ | ------------------- | -------------- |
| keys and values, always                                      | f16                 | 2e-4           |
| matmul and attention operands, with `matrix`                 | f16                 | 2e-4           |
| activations, with `dot4`, quantised weights and a short step | int8, 32 to a scale | 5e-3           |
| the same in a long step, on a GPU without `matrix`           | int8, 32 to a scale | 5e-3           |

How much a network magnifies these depends on its weights, so no constant suits every model. Instead transformers runs a
second time with the same roundings put in. Its error is a sample of the noise that a right engine shows. weft rounds at
slightly different points (before or after a norm's gain, say), which gives another sample of about that size, so it may
show MARGIN times as much. `test_reference.py` checks that real mistakes lie well outside.
"""

import functools
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from support.command_line import Weft

MARGIN = 3
# Sums in another order, and WGSL's exp, sin and cos, relative to the logits' spread.
F32_NOISE = 1e-4
# The most rows in a step for which weft may quantise activations.
FEW_ROWS = 64
# The error of fewer positions than this is too small a sample of the noise.
SAMPLE_POSITIONS = 32


@functools.cache
def _gpu_lacks_matrices():
    device = Weft().best_device()
    return device["kind"] != "software" and "matrix" not in device["features"]


@dataclass(frozen=True)
class Roundings:
    f16_operands: bool = True
    int8_activations: bool = False

    @classmethod
    def allowed(cls, disable="", quantized=False, rows=1):
        """`disable` is WEFT_DISABLE, and `rows` the size of the shortest step."""
        bytes_in_long_steps = "matrix" in disable or _gpu_lacks_matrices()
        int8 = quantized and "dot4" not in disable and (rows <= FEW_ROWS or bytes_in_long_steps)
        return cls("matrix" not in disable, int8)


def _to_f16(x):
    return x.half().float()


def _to_int8_blocks(x):
    blocks = x.reshape(-1, 32)
    scales = blocks.abs().amax(1, keepdim=True).clamp(min=1e-30) / 127
    return ((blocks / scales).round() * scales).reshape(x.shape)


class _Rounded(torch.overrides.TorchFunctionMode):
    def __init__(self, roundings):
        super().__init__()
        self.operand = _to_f16 if roundings.f16_operands else lambda x: x
        self.activation = _to_int8_blocks if roundings.int8_activations else self.operand

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is functional.linear:
            args = (self.activation(args[0]), self.operand(args[1]), *args[2:])
        elif function is torch.addmm:
            args = (args[0], self.activation(args[1]), self.operand(args[2]))
        elif function is torch.matmul:  # Attention written out, as Gemma 2's cap on the scores needs.
            args = (self.operand(args[0]), _to_f16(args[1]))
        elif function is functional.scaled_dot_product_attention:
            args = (self.operand(args[0]), _to_f16(args[1]), _to_f16(args[2]), *args[3:])
        return function(*args, **(kwargs or {}))


@torch.no_grad()
def exact_logits(model, ids):
    return model(torch.tensor([ids]), use_cache=False).logits[0].numpy()


def worst_row_error(logits, expected):
    """The largest root-mean-square difference at any position."""
    return float(np.sqrt(np.square(logits - expected).mean(1)).max())


class Reference:
    """Logits for `ids`, and so for each of their prefixes."""

    def __init__(self, model, ids, roundings=None):
        padded = list(ids) + list(range(100, 100 + SAMPLE_POSITIONS - len(ids)))
        exact = exact_logits(model, padded)
        with _Rounded(roundings or Roundings()):
            rounded = exact_logits(model, padded)
        floor = F32_NOISE * float(exact.std())
        self.logits = exact[: len(ids)]
        self.row_tolerance = MARGIN * worst_row_error(rounded, exact) + floor
        self.logit_tolerance = MARGIN * float(np.abs(rounded - exact).max()) + 4 * floor

    def check(self, logits):
        assert logits.shape == self.logits.shape
        assert np.isfinite(logits).all()
        assert worst_row_error(logits, self.logits) <= self.row_tolerance
        assert np.abs(logits - self.logits).max() <= self.logit_tolerance


def check_embeddings(model, texts, vectors):
    """`model` is a SentenceTransformer. The bound is found as it is for logits."""
    exact = model.encode(texts)
    with _Rounded(Roundings()):
        rounded = model.encode(texts)
    assert vectors.shape == exact.shape
    assert worst_row_error(vectors, exact) <= MARGIN * worst_row_error(rounded, exact) + F32_NOISE * float(exact.std())


def check_greedy(model, prompt_ids, token_ids, roundings=None):
    """Each token is the likeliest after those before it, or so close to that that rounding can swap the two."""
    reference = Reference(model, prompt_ids + token_ids[:-1], roundings)
    rows = reference.logits[len(prompt_ids) - 1 :]
    shortfalls = rows.max(1) - rows[np.arange(len(token_ids)), token_ids]
    assert shortfalls.max() <= 2 * reference.logit_tolerance, f"expected {rows.argmax(1).tolist()}, got {token_ids}"
