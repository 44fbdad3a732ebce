"""llama.cpp's tools, from the folder in WEFT_LLAMA_CPP."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np


def _call(tool, *arguments):
    command = [Path(os.environ["WEFT_LLAMA_CPP"], tool), *map(str, arguments)]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


def quantize(source, target, mix):
    _call("llama-quantize", source, target, mix)
    return target


def last_logits(model, prompt, folder):
    """The prompt's ids, and the logits after them. On the CPU."""
    options = ["--save-logits", "--logits-output-dir", folder, "--device", "none", "-c", 256, "-t", 1]
    _call("llama-debug", "-m", model, "-p", prompt, *options)
    stem = f"llamacpp-{Path(model).stem}"
    return np.fromfile(folder / f"{stem}-tokens.bin", np.int32).tolist(), np.fromfile(
        folder / f"{stem}.bin", np.float32
    )


def embedding(model, text):
    """The tool can exit before its logging thread has printed everything, so it gets several tries."""
    for _ in range(10):
        log = _call(
            "llama-embedding", "-m", model, "-p", text, "--embd-output-format", "array", "--device", "none", "-t", 1
        )
        if found := re.search(r"\[\[.*\]\]", log):
            return np.array(json.loads(found[0]))[0]
    raise AssertionError(log)


def perplexity(model, text_file, context, chunks, *more_options):
    """On the CPU, whose sums are in f32.

    The tool can exit before its logging thread has printed the last lines. So it scores one chunk more, and the running
    value before that is read.
    """
    options = ["-c", context, "-b", context, "--chunks", chunks + 1, "--device", "none", *more_options]
    for _ in range(3):
        log = _call("llama-perplexity", "-m", model, "-f", text_file, *options)
        if found := re.search(rf"\[{chunks}\]([\d.]+),", log):
            return float(found[1])
    raise AssertionError(log)
