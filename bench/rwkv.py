"""Times RWKV-7 in weft, in llama.cpp's Vulkan build and in web-rwkv, and prints a Markdown table."""

import argparse
import statistics
from collections.abc import Iterator
from pathlib import Path

from bench.process import json_lines
from bench.random_rwkv import SHAPES, write_random_rwkv

PROMPT, GENERATED = 512, 128


def _rows(arguments: argparse.Namespace, st: Path, gguf: Path) -> Iterator[tuple[str, float, float]]:
    """Each engine's name, and its tokens a second in prefill and in decode."""
    layers = SHAPES[arguments.shape].layers
    models: dict[str, list[object]] = {
        "weft, NF4": [st, "--quantize", "nf4"],
        "weft, NF4 with an f16 head": [st, "--quantize", f"nf4:{layers}"],
        "weft, Q4_0": [gguf],
    }
    for name, model in models.items():
        sizes = ["--prompt", PROMPT, "--gen", GENERATED, "--runs", arguments.runs]
        [line] = json_lines([arguments.weft / "weft", "bench", *model, *sizes, "--json"])
        yield name, line["prefill_tps"], line["decode_tps"]
    if arguments.llama_cpp:
        sizes = ["-p", PROMPT, "-n", GENERATED, "-r", arguments.runs]
        prefill, decode = json_lines(
            [arguments.llama_cpp / "llama-bench", "-m", gguf, "-ngl", 99, *sizes, "-o", "jsonl"]
        )
        yield (
            "llama.cpp Vulkan, Q4_0",
            statistics.median(prefill["samples_ts"]),
            statistics.median(decode["samples_ts"]),
        )
    if arguments.web_rwkv:
        [line] = json_lines([arguments.web_rwkv, st, PROMPT, GENERATED, arguments.runs])
        yield "web-rwkv, NF4 with an f16 head", line["prefill_tps"], line["decode_tps"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="a folder for the random models, which are kept")
    parser.add_argument("--shape", choices=SHAPES, default="rwkv-7-2.9b")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--weft", type=Path, default=Path("build/bin"), help="the folder with weft")
    parser.add_argument("--llama-cpp", type=Path, help="the folder with llama-bench")
    parser.add_argument("--web-rwkv", type=Path, help="the program that bench/web_rwkv builds")
    arguments = parser.parse_args()
    arguments.models.mkdir(parents=True, exist_ok=True)
    st, gguf = (arguments.models / f"{arguments.shape}.{suffix}" for suffix in ("st", "gguf"))
    for path in (st, gguf):
        if not path.exists():
            write_random_rwkv(SHAPES[arguments.shape], path)
    print("| engine | prefill, tokens/s | decode, tokens/s |\n| --- | --- | --- |")
    for name, prefill, decode in _rows(arguments, st, gguf):
        print(f"| {name} | {prefill:,.0f} | {decode:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
