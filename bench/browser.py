"""Times the npm package in headless Chromium, beside wllama in the same browser and native weft, on the same files."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from bench.model_files import model_files
from bench.process import Command, ProgramError, json_lines
from bench.suites import Model

type Figures = dict[str, Any]

ROOT = Path(__file__).parents[1]
# The figure, the engine that it is set against, the floor and the target.
GOALS = [
    ("decode", "wllama", 3, 10),
    ("decode", "native", 0.5, 0.85),
    ("prefill", "wllama", 2, 5),
    ("prefill", "native without matrices", 0.6, 0.9),
]


def _measure(label: str, command: Command, disable: str = "") -> Figures:
    """Empty if the program fails, so that the other figures survive."""
    figures: Figures = {}
    try:
        for line in json_lines(command, {"WEFT_DISABLE": disable}):
            figures |= {name: value for name, value in line.items() if value}
    except ProgramError as error:
        print(f"{label}: {error}", file=sys.stderr, flush=True)
    print(f"{label}: {json.dumps(figures)}", file=sys.stderr, flush=True)
    return figures


def _time_engines(model: Model, file: Path, arguments: argparse.Namespace) -> dict[str, Figures]:
    def sizes(tokens: int, runs: int) -> Command:
        return ["--prompt", arguments.prompt, "--gen", tokens, "--runs", runs]

    browser = [arguments.node, arguments.package / "bench/run.js"]
    native = [arguments.weft, "bench", file, "--json", *sizes(arguments.gen, arguments.runs)]
    source = ["--download"] if arguments.download else []
    commands: dict[str, tuple[Command, str]] = {
        "browser": ([*browser, "weft", file, *source, *sizes(arguments.gen, arguments.runs)], ""),
        "native": (native, ""),
        "native without matrices": (native, "matrix"),
    }
    if arguments.wllama:
        peer = [*browser, "wllama", file, "--wllama", arguments.wllama, *sizes(arguments.wllama_gen, 1)]
        commands["wllama"] = (peer, "")
    return {engine: _measure(f"{model.shape}, {engine}", *command) for engine, command in commands.items()}


def _rows(model: Model, figures: dict[str, Figures]) -> list[list[str]]:
    own = figures["browser"]
    if not own:
        return []
    rows = []
    for phase, peer, floor, target in GOALS:
        if baseline := figures.get(peer, {}).get(f"{phase}_tps"):
            rate = own[f"{phase}_tps"]
            against = f"{baseline:,.0f} ({peer})"
            goals = [f"{floor}x", f"{target}x"]
            rows.append(
                [f"{phase}, {model.shape}", f"{rate:,.0f} tokens/s", against, f"{rate / baseline:.2f}x", *goals]
            )
    memory = f"{(own['script_bytes'] + own['wasm_bytes']) / 1e6:.0f} MB"
    return [*rows, [f"JavaScript and wasm memory while loading, {model.shape}", memory, "", "", "300 MB", ""]]


def _print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.browser", description=__doc__)
    parser.add_argument("--wllama", type=Path, help="the folder of the npm package @wllama/wllama")
    parser.add_argument("--shapes", nargs="+", default=["llama-3.2-1b", "llama-3.1-8b"])
    parser.add_argument("--keep-models", type=Path, help="a folder in which to keep the model files")
    parser.add_argument("--download", action="store_true", help="load from a URL through the cache, not from a file")
    parser.add_argument("--prompt", type=int, default=512)
    parser.add_argument("--gen", type=int, default=128)
    parser.add_argument("--wllama-gen", type=int, default=32, help="fewer, since wllama is slow")
    parser.add_argument("--runs", type=int, default=3, help="timings to take the median of")
    parser.add_argument("--weft", type=Path, default=ROOT / "build/bin/weft")
    parser.add_argument("--package", type=Path, default=ROOT / "bindings/web", help="built by scripts/web")
    parser.add_argument("--node", default="node")
    arguments = parser.parse_args()

    _print_row(["case", "weft in the browser", "against", "ratio", "floor", "target"])
    _print_row(["---"] * 6)
    for method, size in _measure("size", [arguments.node, arguments.package / "bench/size.js"]).items():
        _print_row([f"code to download, with {method}", f"{size / 1e3:,.0f} KB", "", "", "2 MB", "700 KB"])
    for model, file in model_files([Model(shape, "q4_k_m") for shape in arguments.shapes], arguments.keep_models):
        for row in _rows(model, _time_engines(model, file, arguments)):
            _print_row(row)


if __name__ == "__main__":
    main()
