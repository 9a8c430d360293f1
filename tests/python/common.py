"""A diffusion problem, with its reference in NumPy."""

from pathlib import Path

import numpy as np

import libhalo as halo

ROOT = Path(__file__).parents[2]
SOURCE = (Path(__file__).parent / "kernels.cl").read_text()
SHAPE, PERIODIC = (24, 36), (False, True)


def noise(shape, dtype=np.float32, seed=1):
    """Whole numbers, so that their sums are exact."""
    return np.random.default_rng(seed).integers(1, 1000, shape).astype(dtype)


def padded(values, periodic, width=1):
    for axis, wraps in enumerate(periodic):
        widths = [(width, width) if a == axis else (0, 0) for a in range(values.ndim)]
        values = np.pad(values, widths, "wrap" if wraps else "constant")
    return values


def diffused(u, steps, weight=0.2):
    for _ in range(steps):
        p = padded(u, PERIODIC)
        u = u + np.float32(weight) * (
            p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1] - 4 * u
        )
    return u


def two_fields(context, ghost=1, **options):
    grid = halo.Grid(context, SHAPE, periodic=PERIODIC)
    u, v = (grid.field(np.float32, ghost, **options) for _ in range(2))
    u.set(noise(SHAPE))
    return u, v


def diffusion(context, ghost=1, **options):
    u, v = two_fields(context, ghost)
    loop = halo.Loop(u.grid, **options)
    loop.exchange(halo.Plan([u]))
    stage = loop.kernel(SOURCE, "diffuse", halo.read(u), halo.write(v), np.float32(0.2), radius=1)
    loop.swap(u, v)
    return loop, u, stage


def tallies(context):
    """A loop whose last reduction counts the steps."""
    u, _ = two_fields(context)
    total, least, clock = (halo.Reduction(context) for _ in range(3))
    loop = halo.Loop(u.grid)
    reductions = (
        halo.sum_into(total),
        halo.min_into(least),
        halo.result(clock),
        halo.max_into(clock),
    )
    loop.kernel(SOURCE, "tally", halo.read_cell(u), *reductions)
    return loop, total, least, clock
