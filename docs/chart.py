#!/usr/bin/env python3
"""Draws the share of its speed that a stencil keeps with each way of exchanging halos.

halo-bench --size 128,256,512,1024 --axes z,xyz --json > bench.jsonl
python3 docs/chart.py bench.jsonl chart.png
"""

import argparse
import json
import math
import sys

BASELINES = ("blocking", "rect", "migrate-host")
PLAIN = "fastest plain OpenCL exchange"
EVERY_STEP = "libhalo, exchange every step"
DEEP = "libhalo, exchange every k steps"
COLOURS = {PLAIN: "#a6a6a6", EVERY_STEP: "#1f6fb2", DEEP: "#e8912d"}
BACKDROP = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}


def series_of(row):
    """Names the row's bar. libhalo is shown with its defaults, not at its best setting."""
    if row["method"] in BASELINES:
        return PLAIN
    options = (row.get("requested_transport"), row.get("x_shell"), row.get("pattern"))
    if row["method"] == "libhalo" and options == ("auto", 0, "long"):
        return EVERY_STEP if row["exchange_every"] == 1 else DEEP
    return None


def collect_bars(rows):
    """Maps (axes, size, series) to the best (share, k), each against its own run's compute."""
    has_bus = any(row["crosses_bus"] for row in rows)
    compute = {}
    bars = {}
    for row in rows:
        case = (row["axes"], row["size"])
        series = series_of(row)
        if row["method"] == "compute":
            compute[case] = row["us_per_step"]
        elif series and case in compute and row["crosses_bus"] == has_bus:
            bar = (compute[case] / row["us_per_step"], row["exchange_every"])
            bars[(*case, series)] = max(bar, bars.get((*case, series), bar))
    return bars


def cell_count(size):
    return size**3 if isinstance(size, int) else math.prod(map(int, size.split("x")))


def draw_panel(panel, axes, bars):
    sizes = sorted({size for a, size, _ in bars if a == axes}, key=cell_count)
    width = 0.29
    for place, size in enumerate(sizes):
        present = [series for series in COLOURS if (axes, size, series) in bars]
        for rank, series in enumerate(present):
            share, k = bars[axes, size, series]
            x = place + (rank - (len(present) - 1) / 2) * width
            drawn = panel.bar(x, share, 0.94 * width, color=COLOURS[series], label=series)
            label = f"{share:.2f}" if k == 1 else f"k={k}\n{share:.2f}"
            panel.bar_label(drawn, [label], fontsize=8, padding=2, bbox=BACKDROP)
    panel.axhline(1, color="black", linewidth=0.6, linestyle=":", zorder=0)
    panel.set_xticks(range(len(sizes)), [f"{s}³" if isinstance(s, int) else s for s in sizes])
    panel.set_xlabel(f"cells, with faces exchanged along {axes}")
    panel.spines[["top", "right"]].set_visible(False)


def draw(bars, device, path):
    from matplotlib.figure import Figure  # late, so that --help works without it

    all_axes = sorted({axes for axes, _, _ in bars}, key=lambda axes: (len(axes), axes))
    figure = Figure(figsize=(max(8, 5 * len(all_axes)), 4.2), layout="constrained")
    panels = figure.subplots(1, len(all_axes), sharey=True, squeeze=False)[0]
    legend = {}
    for panel, axes in zip(panels, all_axes, strict=True):
        draw_panel(panel, axes, bars)
        handles, labels = panel.get_legend_handles_labels()
        legend.update(zip(labels, handles, strict=True))
    panels[0].set_ylabel("share of the speed with no exchange")
    panels[0].set_ylim(0, 1.12 * max(1, max(share for share, _ in bars.values())))
    figure.suptitle(f"7-point stencil on {device}", parse_math=False)
    figure.legend(legend.values(), legend, loc="lower center", ncols=3, frameon=False)
    figure.get_layout_engine().set(rect=(0, 0.08, 1, 0.92))
    figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("lines", help="the output of halo-bench --json")
    parser.add_argument("picture", help="the PNG file to write")
    arguments = parser.parse_args()
    try:
        with open(arguments.lines, encoding="utf-8") as lines:
            rows = [json.loads(line) for line in lines if line.strip()]
        rows = [row for row in rows if row["parts"] == 1]
        devices = {row["device"] for row in rows}
        bars = collect_bars(rows)
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"chart.py: cannot read halo-bench rows from {arguments.lines}: {error}")
    if not bars or len(devices) != 1:
        sys.exit("chart.py: needs one device's rows for one part, with compute and an exchange")
    try:
        draw(bars, devices.pop(), arguments.picture)
    except ImportError:
        sys.exit("chart.py: needs matplotlib 3.6 or later")
    except (OSError, ValueError) as error:
        sys.exit(f"chart.py: cannot write {arguments.picture}: {error}")


if __name__ == "__main__":
    main()
