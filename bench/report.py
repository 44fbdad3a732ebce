"""Prints the Markdown table of some runs of bench.compare, and draws their chart."""

import argparse
from pathlib import Path

from bench.chart import save_chart
from bench.results import Results
from bench.table import markdown_table, score_rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.report", description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="JSON files; a later one's rows replace an earlier one's")
    parser.add_argument("--chart", type=Path, help="the SVG file to write")
    parser.add_argument("--copy-bandwidth", type=float, metavar="GB/S", help="the GPU's, read plus written")
    arguments = parser.parse_args()

    runs = [Results.load(path) for path in arguments.results]
    scores = score_rows(runs, arguments.copy_bandwidth)
    setting = "; ".join(dict.fromkeys(f"{results.machine}, median of {results.runs}" for results in runs))
    print(f"{setting}. A ratio above 1 is in weft's favour.\n\n{markdown_table(scores)}")
    if arguments.chart:
        save_chart(scores, setting, arguments.chart)


if __name__ == "__main__":
    main()
