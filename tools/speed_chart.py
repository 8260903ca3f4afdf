"""Draws docs/pictures/speed.svg from two tables of docs/performance.md. It needs matplotlib."""

import itertools
from pathlib import Path

import matplotlib.pyplot as plt  # type: ignore[import-not-found, unused-ignore]

DOCS = Path(__file__).resolve().parents[1] / "docs"


def speed_ups(heading: str, column: int) -> dict[str, float]:
    """Of the table whose first cell starts so. A row's name ends at its first comma."""
    lines = (DOCS / "performance.md").read_text().partition(f"\n| {heading}")[2].splitlines()[2:]
    rows = [line.strip("| ").split(" | ") for line in itertools.takewhile(bool, lines)]
    return {row[0].split(",")[0].replace("`", ""): float(row[column]) for row in rows}


bars = sorted((speed_ups("Whole programs", 3) | speed_ups("Program |", 2)).items(), key=lambda bar: bar[1])
plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lockstep"})
figure, axes = plt.subplots(figsize=(7, 3.8), layout="constrained")
drawn = axes.barh([name for name, _ in bars], [value - 1 for _, value in bars], left=1, color="#2a6f97")
axes.bar_label(drawn, [f"{value:g}×" for _, value in bars], padding=3)
axes.set(xscale="log", xlim=(1, 250), xlabel="Speed-up over CuPy on an H100, from the same source")
axes.set_xticks([1, 10, 100], ["1×", "10×", "100×"])
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(DOCS / "pictures/speed.svg", metadata={"Date": None, "Creator": None})
