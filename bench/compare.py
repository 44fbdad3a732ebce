"""Times weft and llama.cpp on the same random model files, and saves each figure as it arrives."""

import argparse
import os
import platform
import signal
import sys
import time
from pathlib import Path

from bench.engine import Engine, sweeps
from bench.llama_cpp_engine import LlamaCpp
from bench.model_files import model_files
from bench.process import ProgramError, gpu_description
from bench.results import Results
from bench.suites import SUITES, WEFT, Case, Model, Row
from bench.table import markdown_table, score_rows
from bench.weft_engine import Weft

START = time.monotonic()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.compare", description=__doc__)
    parser.add_argument("out", type=Path, help="the JSON file to write")
    parser.add_argument("--suite", nargs="+", choices=SUITES, default=list(SUITES), help="default: all")
    parser.add_argument("--model", nargs="+", default=[""], help="keep models whose SHAPE:MIX contains one of these")
    parser.add_argument("--runs", type=int, default=5, help="timings to take the median of")
    parser.add_argument("--only", choices=[WEFT, "llama.cpp"], help="leave the other engine out")
    parser.add_argument("--weft", type=Path, default=os.environ.get("WEFT_BIN", "build/bin"), help="its bin folder")
    parser.add_argument(
        "--llama-cpp",
        nargs="+",
        type=Path,
        default=[Path(folder)] if (folder := os.environ.get("WEFT_LLAMA_CPP")) else [],
        help="bin folders of Vulkan builds; those after the first run only the core suite, and the best figure counts",
    )
    parser.add_argument("--keep-models", type=Path, metavar="FOLDER", help="keep the model files here, and reuse them")
    return parser


def _selected(suites: list[str], patterns: list[str]) -> list[Row]:
    return [row for suite in suites for row in SUITES[suite] if any(pattern in str(row.model) for pattern in patterns)]


def _work(arguments: argparse.Namespace, rows: list[Row]) -> dict[Model, dict[Engine, list[Case]]]:
    work: dict[Model, dict[Engine, list[Case]]] = {row.model: {} for row in rows}
    weft = Weft(WEFT, arguments.weft, arguments.runs)
    peers = [
        LlamaCpp(f"llama.cpp {folder.resolve().parent.name}", folder, arguments.runs) for folder in arguments.llama_cpp
    ]
    for row in rows:
        if arguments.only != "llama.cpp":
            work[row.model].setdefault(weft, []).extend(row.weft_cases)
        if arguments.only != WEFT:
            for peer in peers if row in SUITES["core"] else peers[:1]:
                work[row.model].setdefault(peer, []).extend(row.peer_cases)
    return work


def _log(message: str) -> None:
    print(f"{time.monotonic() - START:5.0f} s  {message}", file=sys.stderr, flush=True)


def _measure(engine: Engine, model: Model, file: Path, sweep: list[Case], results: Results, out: Path) -> None:
    try:
        for case, value in engine.measure(file, sweep):
            results.figures[engine.name, model, case] = value
            results.save(out)
            _log(f"{model}  {engine.name}  {case}: {value:.5g}")
    except (ProgramError, OSError) as error:
        results.failures.append(str(error))
        results.save(out)
        _log(f"FAILED: {error}")


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    rows = _selected(arguments.suite, arguments.model)
    if not rows:
        parser.error("these suites have no such model")
    if arguments.only != WEFT and not arguments.llama_cpp:
        parser.error("give --llama-cpp, set WEFT_LLAMA_CPP, or pass --only weft")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwinding deletes the model files.

    results = Results(gpu_description() or platform.platform(), arguments.runs)
    work = _work(arguments, rows)
    for model, file in model_files(list(work), arguments.keep_models):
        _log(f"{model}  written")
        for engine, cases in work[model].items():
            for sweep in sweeps(cases):
                _measure(engine, model, file, sweep, results, arguments.out)
    print(markdown_table(score_rows([results])))
    return 1 if results.failures else 0


if __name__ == "__main__":
    sys.exit(main())
