#!/usr/bin/env python3
"""Draws the last steps of traces that HALO_TRACE wrote, one panel each."""

import argparse
import json
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

QUEUES = ("upload", "download", "compute")
COLOURS = {"pack": "#7b4fa3", "unpack": "#3f9b5b", "transfer": "#e8912d"}
COLOURS |= dict.fromkeys(("shell", "seam"), "#c73a52")
COLOURS |= dict.fromkeys(("interior", "outer", "middle"), "#1f6fb2")
MICROSECONDS = 1000


def draw_panel(panel: Axes, path: Path) -> None:
    events = json.loads(path.read_text(encoding="utf-8"))["traceEvents"]
    tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    spans = [e for e in events if e.get("cat") in COLOURS and "part 0" in tracks[e["tid"]]]
    # The very last step sends nothing, so end before it.
    start = max(e["ts"] for e in spans if e["cat"] == "unpack") - MICROSECONDS - 590
    for span in spans:
        row = next(i for i, queue in enumerate(QUEUES) if queue in tracks[span["tid"]])
        kind, left, width = span["cat"], span["ts"] - start, span["dur"]
        if -width < left < MICROSECONDS:
            panel.barh(row, width, 0.7, left, color=COLOURS[kind], label=kind)
        if width > 100 and 40 < left + width / 2 < MICROSECONDS - 40:
            panel.text(left + width / 2, row, kind, color="white", ha="center", va="center")
    panel.set(xlim=(0, MICROSECONDS), yticks=range(len(QUEUES)), yticklabels=QUEUES)
    panel.set_title(path.stem, loc="left", fontsize=10)
    panel.spines[["top", "right"]].set_visible(False)
    bars = dict(zip(*reversed(panel.get_legend_handles_labels()), strict=True))
    small = [kind for kind in bars if COLOURS[kind] != COLOURS["interior"]]
    panel.legend(
        [bars[k] for k in small], small, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="+", type=Path, help="their names title the panels")
    parser.add_argument("picture", help="the PNG file to write")
    arguments = parser.parse_args()
    figure = Figure(figsize=(9, 1.7 * len(arguments.traces) + 0.3), layout="constrained")
    panels = figure.subplots(len(arguments.traces), sharex=True, squeeze=False)[:, 0]
    for panel, path in zip(panels, arguments.traces, strict=True):
        draw_panel(panel, path)
    panels[-1].set_xlabel("µs")
    figure.savefig(arguments.picture, dpi=110)


if __name__ == "__main__":
    main()
