"""What NF4, SF4 and Int8 make of weights."""

import numpy as np
import scipy.stats
import torch
from bitsandbytes import functional


def _student_levels():
    edge = (1 / 32 + 1 / 30) / 2
    quantiles = scipy.stats.t.ppf([*np.linspace(edge, 0.5, 8)[:-1], *np.linspace(0.5, 1 - edge, 9)], 5)
    return torch.from_numpy(quantiles / quantiles.max()).float()


def round_trip(name, weights):
    if name == "int8":
        blocks = weights.reshape(-1, 128)
        lowest, highest = blocks.aminmax(dim=1, keepdim=True)
        step = (highest - lowest).clamp(min=1e-30) / 255
        return lowest + step * ((blocks - lowest) / step + 0.5).floor()
    levels = _student_levels() if name == "sf4" else functional.get_4bit_type(name, "cpu")
    blocks = weights.reshape(-1, 64)
    largest = blocks.abs().amax(1, keepdim=True).clamp(min=1e-30)
    return largest * levels[((blocks / largest)[..., None] - levels).abs().argmin(-1)]
