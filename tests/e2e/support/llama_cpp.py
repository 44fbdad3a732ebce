"""llama.cpp's tools, from the folder in WEFT_LLAMA_CPP."""

import os
import re
import subprocess
from pathlib import Path


def _call(tool, *arguments):
    command = [Path(os.environ["WEFT_LLAMA_CPP"], tool), *map(str, arguments)]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


def quantize(source, target, mix):
    _call("llama-quantize", source, target, mix)
    return target


def perplexity(model, text_file, context, chunks):
    """On the CPU, whose sums are in f32."""
    log = _call("llama-perplexity", "-m", model, "-f", text_file, "-c", context, "--chunks", chunks, "--device", "none")
    return float(re.search(r"Final estimate: PPL = (\S+)", log)[1])
