"""Draws weft's ratios to llama.cpp as bars."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from bench.table import Score

WIN, LOSS = "#2b6cb0", "#c05621"


def save_chart(scores: list[Score], title: str, path: Path) -> None:
    bars = [(score.row, score.ratio) for score in scores if score.ratio and score.row.against == "peer"]
    labels = [f"{row.label}, {row.model.shape} {row.model.mix.upper()}" for row, _ in bars]
    ratios = [ratio for _, ratio in bars]

    figure = Figure(figsize=(9, 1.2 + 0.2 * len(bars)), layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh(range(len(bars)), ratios, color=[WIN if ratio >= 1 else LOSS for ratio in ratios])
    axes.bar_label(drawn, fmt="%.2fx", padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(bars)), labels, fontsize=8)
    axes.set_ylim(len(bars), -1)
    axes.margins(x=0.1)
    axes.set(title=title, xlabel="times as fast, or as lean, as llama.cpp Vulkan")
    axes.spines[["top", "right"]].set_visible(False)
    # The same figures give the same bytes.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "weft"}):
        figure.savefig(path, format="svg", metadata={"Date": None})
