"""Kernels that unpack and pack for themselves, on blocks of several work-groups, against NumPy."""

import math
import re

import numpy as np
import pytest
from common import noise
from numpy.testing import assert_array_equal

import libhalo as halo

# It reads two layers and a corner, and its values stay whole numbers.
SPREAD = "v(0,0,0) = fmod(u(-2,0,0) + u(1,-1,2) - u(0,2,-1) + u(2,1,-2), 1000);"


@pytest.fixture(autouse=True)
def one_tiled_launch(monkeypatch):
    monkeypatch.setenv("HALO_TILE", "2x1x2")
    monkeypatch.setenv("HALO_SCHEDULE", "whole")


def padded(values, periodic, wall):
    for axis in reversed(range(3)):
        values = np.moveaxis(values, axis, 0)
        low, high = values[1::-1], values[:-3:-1]
        if periodic[axis]:
            low, high = values[-2:], values[:2]
        elif wall.kind == "constant":
            low = high = np.full_like(low, wall.value)
        elif wall.kind == "odd":
            low, high = (2 * (wall.value or 0) - images for images in (low, high))
        values = np.moveaxis(np.concatenate([low, values, high]), 0, axis)
    return values


def spread(values, periodic, wall):
    whole = padded(values, periodic, wall)

    def u(x, y, z):
        return np.roll(whole, (-z, -y, -x), (0, 1, 2))[2:-2, 2:-2, 2:-2]

    return np.fmod(u(-2, 0, 0) + u(1, -1, 2) - u(0, 2, -1) + u(2, 1, -2), 1000)


@pytest.mark.parametrize(
    ("split", "periodic", "wall", "dtype"),
    [
        ((4, 1, 1), (True, False, False), halo.Wall("even"), "f4"),
        ((2, 2, 1), (False, False, True), halo.Wall("odd"), "f4"),
        ((1, 2, 2), (False, True, False), halo.Wall("constant", value=-7), "f4"),
        ((2, 1, 2), (False, False, False), halo.Wall("odd", value=3), "f4"),
        ((2, 2, 1), (False, True, False), halo.Wall("odd"), "f8"),
    ],
)
def test_faces_corners_and_walls(context, split, periodic, wall, dtype):
    grid = halo.Grid(context, (12, 10, 70), split=split, periodic=periodic)
    u, v = (grid.field(dtype, 2, walls=wall) for _ in "uv")
    expected = noise(u.shape, dtype)
    u.set(expected)
    total = halo.Reduction(context)
    loop = halo.Loop(grid, runs_continue=True)
    loop.stencil(
        SPREAD + "halo_contribute(s, v(0,0,0));", u=u, v=halo.write(v), s=halo.sum_into(total)
    )
    loop.swap(u, v)
    for steps in (1, 3):
        loop.run(steps)
        for _ in range(steps):
            expected = spread(expected, periodic, wall)
        assert_array_equal(u.get(), expected)
    assert total.get() == math.fsum(expected.flat)
    # An odd wall with a value takes arithmetic, which is left to the plan's own launch.
    assert ("unpacking" in str(loop)) == (wall.kind != "odd" or wall.value is None)


def test_the_ghosts_of_a_finer_and_a_coarser_grid(context):
    grid = halo.Grid(context, (72, 280), split=(2, 2), periodic=True, granule=2)
    fine, coarse = (g.field(np.float32, ghost=1) for g in (grid, grid.coarsen(2)))
    expected = noise(grid.shape)
    fine.set(expected)
    loop = halo.Loop(grid)
    loop.stencil("c(0,0) = f(-1,-1) - f(2,2);", f=fine, c=halo.write(coarse))
    loop.stencil("f(0,0) = c(-1,1) + c(1,-1);", f=halo.write(fine), c=coarse)
    loop.run(2)
    for _ in range(2):
        small = (np.roll(expected, 1, (0, 1)) - np.roll(expected, -2, (0, 1)))[::2, ::2]
        small = np.roll(small, (-1, 1), (0, 1)) + np.roll(small, (1, -1), (0, 1))
        expected = small.repeat(2, 0).repeat(2, 1)
    assert_array_equal(fine.get(), expected)
    assert str(loop).count("unpacking") == 2


@pytest.mark.parametrize(
    ("dtype", "interleaved", "transport"),
    [("f4", False, "staged"), ("f4", True, "mapped"), ("f8", True, "migrate")],
)
def test_a_shell_in_six_pieces(context, monkeypatch, dtype, interleaved, transport):
    monkeypatch.setenv("HALO_SCHEDULE", "shells")
    grid = halo.Grid(context, (22, 19, 203), split=(2, 1, 2), periodic=True)
    u, v = (grid.field(dtype, 2, components=3, interleaved=interleaved) for _ in "uv")
    expected = noise(u.shape, dtype)
    u.set(expected)
    loop = halo.Loop(grid)
    loop.exchange(halo.Plan(u, transport=transport, loopback=True))
    body = re.sub(r"([uv]\([-,\d]+)", r"\1,c", SPREAD)
    loop.stencil("for (int c = 0; c < 3; c++) " + body, u=u, v=halo.write(v))
    loop.swap(u, v)
    loop.run(3)
    for _ in range(3):
        expected = np.stack([spread(expected[..., c], [True] * 3, None) for c in range(3)], -1)
    assert_array_equal(u.get(), expected)
    assert re.search(r"shell .* without \[[1-9].*x\[2,17\)x\[2,8\).*, packing", str(loop))


@pytest.mark.parametrize(
    ("outside", "inside"), [("constant float w = 2;", ""), ("", "constant float w = 2;")]
)
def test_a_constant_and_a_sum_leave_a_kernel_its_tiles(context, outside, inside):
    grid = halo.Grid(context, (4, 4, 8))
    total = halo.Reduction(context)
    loop = halo.Loop(grid)
    source = f"""{outside} kernel void add(halo_launch l, halo_sum s)
        {{ {inside} if (halo_locate(l).count) halo_contribute(s, w); }}"""
    loop.kernel(source, "add", halo.sum_into(total))
    loop.run(2)
    assert total.get() == 2 * 4 * 4 * 8
    assert "in tiles of 2x1x2" in str(loop)


def test_a_kernel_that_writes_a_sent_field_through_its_buffer(context):
    pytest.importorskip("pyopencl")
    grid = halo.Grid(context, 4 * 2000, periodic=True)
    u, v = (grid.field(np.float32, 1, dense=True) for _ in "uv")
    loop = halo.Loop(grid)
    # Each block is written backwards, so its two ends come from each other's work-groups.
    raw = halo.buffers([part.array for part in u.parts])
    loop.stencil("v(0) = 0; raw[2000 - halo_x % 2000] = halo_x;", v=halo.write(v), raw=raw)
    loop.exchange(halo.Plan(u))
    loop.stencil("v(0) = u(-1) + u(1);", u=u, v=halo.write(v))
    loop.run(1)
    written = np.arange(4 * 2000).reshape(4, -1)[:, ::-1].ravel()
    assert_array_equal(v.get(), np.roll(written, 1) + np.roll(written, -1))


def test_common_macros_leave_a_kernel_its_packing(context):
    grid = halo.Grid(context, 40, periodic=True)
    u, v = (grid.field(np.float32, 1) for _ in "uv")
    loop = halo.Loop(grid)
    options = "-Dwidth=2 -Dheight=3 -Dsize=4"
    loop.stencil("v(0) = u(-1) + width * height + size;", options=options, u=u, v=halo.write(v))
    loop.swap(u, v)
    loop.run(2)
    assert_array_equal(u.get(), np.full(40, 20))
    assert "unpacking, packing" in str(loop)


@pytest.mark.parametrize(
    ("transport", "every", "unpacks"),
    [("mapped", 1, True), ("mapped", 2, False), ("staged", 2, True)],
)
def test_wide_ghosts_in_host_memory_are_left_to_the_plan(context, transport, every, unpacks):
    grid = halo.Grid(context, (16, 64, 64), split=(4, 1, 1), periodic=(True, False, False))
    u, v = (grid.field(np.float32, (every, 0, 0)) for _ in "uv")
    first = noise(u.shape)
    u.set(first)
    loop = halo.Loop(grid, exchange_every=every)
    loop.exchange(halo.Plan(u, transport=transport))
    loop.stencil("v(0,0,0) = u(0,0,-1);", u=u, v=halo.write_all(v))
    loop.swap(u, v)
    loop.run(5)
    assert_array_equal(u.get(), np.roll(first, 5, 0))
    assert ("unpacking" in str(loop)) == unpacks
