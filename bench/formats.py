"""Times each weight format's matvec, and sets its bytes a second against Q4_0's."""

import argparse
import dataclasses
import json
import os
import re
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from gguf import GGML_QUANT_SIZES
from gguf import GGMLQuantizationType as Type

from bench.process import json_lines
from bench.random_blocks import SCALE_FIELDS
from bench.random_gguf import write_random_gguf
from bench.shapes import SHAPES

FLOOR, TARGET = 0.5, 0.85
STORED = [*SCALE_FIELDS, Type.MXFP4, Type.F16, Type.BF16, Type.F32]
# Bytes a weight of those that only --quantize makes.
MADE_AT_LOAD = {"nf4": 4.5 / 8, "sf4": 4.5 / 8, "fp4": 4.5 / 8, "int8": 8.25 / 8}
BYTES_A_WEIGHT = {
    kind.name.lower(): GGML_QUANT_SIZES[kind][1] / GGML_QUANT_SIZES[kind][0] for kind in STORED
} | MADE_AT_LOAD


def _microseconds(binaries: Path, model: Path, tokens: int, *options: str) -> dict[str, float]:
    """The median time of the kernel that multiplies by gate and up, for each format that a layer has.

    Timing each kernel makes a token take longer, and each kernel's share of that is taken off.
    """
    trace = model.with_suffix(".json")
    command = [binaries / "weft", "bench", model, "--prompt", 0, "--gen", tokens, "--json", "--profile", trace]
    (result,) = json_lines([*command, *options])
    events = json.loads(trace.read_text())["traceEvents"]
    unprofiled = 1e6 / result["decode_tps"] / result["dispatches_per_token"]
    overhead = max(0, statistics.mean(event["dur"] for event in events) - unprofiled)
    times = defaultdict(list)
    for event in events:
        if found := re.fullmatch(r"matvec 1x\d+ \d+:(\w+):\1", event["name"]):
            times[found[1]].append(event["dur"])
    print(f"{overhead:.1f} µs taken off {', '.join(times)}", file=sys.stderr)
    return {name: statistics.median(values) - overhead for name, values in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.formats", description=__doc__)
    parser.add_argument("--weft", type=Path, default=os.environ.get("WEFT_BIN", "build/bin"), help="its bin folder")
    parser.add_argument("--shape", choices=SHAPES, default="llama-3.1-8b")
    parser.add_argument("--tokens", type=int, default=32, help="timings to take the median of")
    arguments = parser.parse_args()
    shape = dataclasses.replace(SHAPES[arguments.shape], vocabulary=1024, layers=len(STORED))

    # The other layers run between two uses of a matrix, so none stays in the GPU's cache.
    with tempfile.TemporaryDirectory(prefix="weft-bench-") as folder:
        model = Path(folder, "model.gguf")
        write_random_gguf(shape, "q4_0", model, STORED)
        times = _microseconds(arguments.weft, model, arguments.tokens)
        write_random_gguf(dataclasses.replace(shape, layers=2), "q4_0", model, [Type.F16, Type.Q8_0])
        for name in MADE_AT_LOAD:
            times[name] = _microseconds(arguments.weft, model, arguments.tokens, "--quantize", name)[name]

    weights = 2 * shape.width * shape.feed_forward
    rates = {name: weights * BYTES_A_WEIGHT[name] / time / 1e3 for name, time in times.items()}
    print("| format | µs | GB/s | against Q4_0 | verdict |\n| --- | ---: | ---: | ---: | --- |")
    for name, rate in rates.items():
        ratio = rate / rates["q4_0"]
        verdict = "target met" if ratio >= TARGET else "floor met" if ratio >= FLOOR else "below floor"
        print(f"| {name.upper()} | {times[name]:.1f} | {rate:,.0f} | {ratio:.2f}x | {verdict} |")


if __name__ == "__main__":
    main()
