"""A diffusion problem, with its reference in NumPy."""

from pathlib import Path

import numpy as np

import libhalo as halo

ROOT = Path(__file__).parents[2]
SOURCE = (Path(__file__).parent / "kernels.cl").read_text()
SHAPE, PERIODIC = (24, 36), (False, True)
DEPOSIT = """
kernel void deposit(halo_launch launch, global int *d, halo_layout at)
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count > 0) {
        atomic_inc(d + halo_index(at, cell) + at.x);
    }
}"""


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


def random_index(random, shape, rising=False):
    """Any of NumPy's basic indices, which mostly takes something."""

    def entry(size):
        if random.random() < 0.25:
            return int(random.integers(-size, size))
        step = int(random.choice([1, 1, 2, 3, 4, 50] + ([] if rising else [-1, -2, -3])))
        ends = sorted(random.integers(0, size + 2, 2).tolist(), reverse=step < 0)
        return slice(*(random.choice([None, end, end - size - 1]) for end in ends), step)

    entries = [entry(size) for size in shape]
    if random.random() < 0.4:
        first, last = sorted(random.integers(0, len(shape) + 1, 2))
        entries[first:last] = [...] if last < len(shape) or random.random() < 0.5 else []
    if random.random() < 0.2:
        entries.insert(random.integers(len(entries) + 1), None)
    return tuple(entries)


def scrambled(random, values):
    """The same values in memory of any order and direction, with or without gaps."""
    order = random.permutation(values.ndim)
    steps = random.choice([1, 1, 1, -1, 2], values.ndim)
    room = np.zeros(np.abs(steps) * np.array(values.shape, int)[order], values.dtype)
    view = room[(..., *(slice(None, None, step) for step in steps))].transpose(np.argsort(order))
    view[...] = values
    return view


def at_centres(field, values):
    """The means of a staggered field's points round each cell."""
    values = values.astype(np.float64)
    for axis in np.flatnonzero(field.staggered):
        cells = np.arange(field.grid.shape[axis])
        values = (values.take(cells, axis) + values.take(cells + 1, axis, mode="wrap")) / 2
    return values


def depositing(d, **options):
    """Each cell deposits 1 on the next."""
    loop = halo.Loop(d.grid)
    loop.stencil("d(0) = 0;", d=halo.write(d))
    loop.kernel(DEPOSIT, "deposit", halo.update(d), scatters=True)
    loop.exchange(halo.Plan(d, reverse="sum", **options))
    return loop
