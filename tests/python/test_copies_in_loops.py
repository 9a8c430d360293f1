"""Loops beside reverse sums and explicit copies, on a ring of 8 cells."""

import numpy as np
import pytest
from common import DEPOSIT, depositing
from numpy.testing import assert_array_equal

import libhalo as halo

CELLS = 8


@pytest.fixture(scope="module", params=[1, 2])
def context(request):
    return halo.Context(parts=request.param)


def ring(context):
    """Each part's ghost after its last cell is the next part's first cell."""
    parts = len(context.parts)
    return [
        (halo.Region((p + 1) % parts, indices=[0]), halo.Region(p, indices=[CELLS // parts]))
        for p in range(parts)
    ]


@pytest.mark.parametrize("by_loop", [False, True])
def test_a_sum_ignores_copies_that_came_between_its_runs(context, by_loop):
    grid = halo.Grid(context, CELLS, periodic=True)
    d, seen = (grid.field(np.int32, 1) for _ in range(2))
    loop, other = depositing(d), halo.Loop(grid)
    other.stencil("seen(0) = d(1);", d=d, seen=halo.write(seen))
    for _ in range(3):
        loop.run(1)
        assert_array_equal(d[...], np.ones(CELLS))
        if by_loop:
            other.run(1)
        else:
            halo.Plan(d).exchange()


@pytest.mark.parametrize("is_mesh", [False, True])
def test_explicit_copies_are_cleared_before_a_deposit(context, is_mesh):
    grid = halo.Grid(context, CELLS)
    counts = [1] * len(context.parts)
    d = grid.field(np.int32, ghost_counts=counts) if is_mesh else grid.field(np.int32, ((0, 1),))
    loop = depositing(d, copies=ring(context))
    loop.exchange(halo.Plan(d, copies=ring(context)))
    loop.run(3)
    assert_array_equal(d[...], np.ones(CELLS))


@pytest.mark.parametrize("is_alike", [False, True])
def test_a_loop_that_has_run_learns_of_explicit_copies(context, is_alike):
    grid = halo.Grid(context, CELLS, periodic=True)
    u, alike, seen = (grid.field(np.int32, 1) for _ in range(3))
    u[...] = np.arange(CELLS)
    loop = halo.Loop(grid)
    loop.stencil("seen(0) = u(-1);", u=u, seen=halo.write(seen))
    loop.run(1)
    copies = [(halo.Region(0, range(2, 3)), halo.Region(0, range(-1, 0)))]
    halo.Plan(alike if is_alike else u, copies=copies).exchange([u])
    loop.run(1)
    assert seen[0] == 2


def test_a_sum_takes_no_fills_from_a_swap_partner(context):
    grid = halo.Grid(context, CELLS)
    u, d = (grid.field(np.int32, 1, walls="even") for _ in "ud")
    u[...] = 100
    loop = halo.Loop(grid)
    loop.stencil("d(0) = u(1);", u=u, d=halo.write(d))
    loop.kernel(DEPOSIT, "deposit", halo.update(d), scatters=True)
    loop.exchange(halo.Plan(d, reverse="sum"))
    loop.swap(u, d)
    loop.stencil("d(0) = u(0);", u=halo.read_cell(u), d=halo.write(d))
    loop.swap(u, d)
    expected = np.full(CELLS, 100)
    for _ in range(3):
        loop.run(1)
        expected = np.append(expected[1:], expected[-1]) + np.array([0, 1, 1, 1, 1, 1, 1, 2])
    assert_array_equal(u[...], expected)
