"""Draws docs/pictures/speed.svg from the first two tables of speed-ups in docs/performance.md. It needs matplotlib."""

import itertools
from pathlib import Path

import matplotlib.pyplot as plt  # type: ignore[import-not-found, unused-ignore]

DOCS = Path(__file__).resolve().parents[1] / "docs"
PEERS = {"over CuPy": (3, "#2a6f97"), "over JAX": (4, "#e07a1f")}  # the column of the table, and the colour


def rows_of(heading: str) -> list[list[str]]:
    """Of the table whose first cell this is."""
    lines = (DOCS / "performance.md").read_text().partition(f"\n| {heading} |")[2].splitlines()[2:]
    return [[cell.strip() for cell in line.split("|")[1:]] for line in itertools.takewhile(bool, lines)]


plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lockstep"})
figure, panels = plt.subplots(1, 2, figsize=(8.5, 4.6), sharex=True, sharey=True, layout="constrained")
for axes, size in zip(panels, ["Large", "Small"], strict=True):
    rows = rows_of(size)
    for k, (label, (column, colour)) in enumerate(PEERS.items()):
        values = [float(row[column]) for row in rows]
        places = [place + 0.4 * k - 0.2 for place in range(len(rows))]
        drawn = axes.barh(places, [value - 1 for value in values], 0.4, left=1, color=colour, label=label)
        axes.bar_label(drawn, [f"{value:g}×" for value in values], padding=3, fontsize=8)
    axes.set(xscale="log", xlim=(0.03, 300), ylim=(len(rows) - 0.4, -0.6), title=f"{size} sizes")
    axes.set_xlabel("Speed-up on an H200")
    axes.set_xticks([0.1, 1, 10, 100], ["0.1×", "1×", "10×", "100×"])
    axes.set_yticks(range(len(rows)), [row[0].replace("_", " ") for row in rows])
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
panels[0].legend(loc="upper left", frameon=False)
figure.savefig(DOCS / "pictures/speed.svg", metadata={"Date": None, "Creator": None})
