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
