"""The exchanges that a loop adds beside a user's plans, boundary kernels and wall values."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import libhalo as halo

FIRST = np.arange(1, 9, dtype=np.float32)


@pytest.fixture(scope="module", params=[1, 2])
def context(request):
    return halo.Context(parts=request.param)


@pytest.fixture
def grid(context):
    return halo.Grid(context, len(FIRST))


def shifted(values, cells):
    return np.pad(values, (cells, 0), "edge")[: len(values)]


@pytest.mark.parametrize("planned", [1, 2])
def test_fills_serve_both_fields_of_a_step_with_two_swaps(grid, planned):
    u, v = fields = [grid.field(np.float32, 1) for _ in "uv"]
    u[...] = FIRST
    loop = halo.Loop(grid)
    fills = [halo.Fill(field, "edge") for field in fields[:planned]]
    loop.exchange(halo.Plan(fields[:planned], fills=fills))
    for _ in range(2):
        loop.stencil("v(0) = u(-1);", u=u, v=halo.write(v))
        loop.swap(u, v)
    loop.run(2)
    assert_array_equal(u[...], shifted(FIRST, 4))


def test_a_shallow_plans_fills_are_deepened(grid):
    u, v = (grid.field(np.float32, 2) for _ in "uv")
    u[...] = FIRST
    loop = halo.Loop(grid)
    loop.exchange(halo.Plan([u], subsets=[halo.Subset(1)], fills=[halo.Fill(u, "edge")]))
    loop.stencil("v(0) = u(-2);", u=u, v=halo.write(v))
    loop.run(1)
    assert_array_equal(v[...], shifted(FIRST, 2))


@pytest.mark.parametrize("plan_first", [True, False])
def test_the_last_face_reads_a_fresh_fill(grid, plan_first):
    p, faces = grid.field(np.float32, 1), grid.field(np.float32, staggered=True)
    plan = halo.Plan([p], fills=[halo.Fill(p, "edge")])
    loop = halo.Loop(grid)
    if plan_first:
        loop.exchange(plan)
    loop.stencil("p(0) += 1;", p=halo.update(p))
    loop.stencil("faces(0) = p(0);", p=p, faces=halo.write(faces))
    if not plan_first:
        loop.exchange(plan)
    loop.run(3)
    assert_array_equal(faces[...], np.full(len(FIRST) + 1, 3))


def test_plans_may_share_out_the_components_of_a_side(grid):
    u, v = (grid.field(np.float32, 1, components=2) for _ in "uv")
    loop = halo.Loop(grid)
    loop.exchange(halo.Plan([u], fills=[halo.Fill(u, "edge")]))
    loop.exchange(halo.Plan([u], fills=[halo.Fill(u, "odd", halo.Side.X_LOW, components=[0])]))
    loop.stencil("u(0,0) += 1; u(0,1) += 2;", u=halo.update(u))
    loop.stencil("v(0,0) = u(-1,0) + 10 * u(1,0); v(0,1) = u(-1,1);", u=u, v=halo.write(v))
    loop.run(3)
    assert_array_equal(v[...], [[27, 6]] + [[33, 6]] * 7)


@pytest.mark.parametrize("plan", [{"faces_only": True}, {"subsets": [halo.Subset(1)]}])
def test_what_a_plan_leaves_out_comes_before_the_boundary_kernel(context, plan):
    grid = halo.Grid(context, (6, 4), split=(len(context.parts), 1))
    u, v = (grid.field(np.float32, 2, walls="even") for _ in "uv")
    first = np.arange(24, dtype=np.float32).reshape(grid.shape)
    u[...] = first
    loop = halo.Loop(grid)
    loop.exchange(halo.Plan([u], **plan))
    loop.stencil("g(0,0) = 99;", g=halo.write(u), sides=halo.Side.X_LOW, box=np.s_[2:4, :])
    loop.stencil("v(0,0) = u(-1,0) + u(1,2);", u=u, v=halo.write(v))
    loop.swap(u, v)
    loop.run(2)
    for _ in range(2):
        wide = np.pad(first, 2, "symmetric")
        wide[4:6, :2] = 99
        first = wide[2:-2, 1:-3] + wide[4:, 3:-1]
    assert_array_equal(u[...], first)


@pytest.mark.parametrize("last_wall", [7, 9])
def test_wall_values_reach_the_partners_of_a_later_loop(grid, last_wall):
    u, v, w = (grid.field(np.float32, 1) for _ in "uvw")
    wall = (range(-1, 0),)
    u.set(np.float32([7]), wall)
    for other in v, w:
        if other is w and last_wall != 7:
            u.set(np.float32([last_wall]), wall)
        loop = halo.Loop(grid)
        loop.stencil("v(0) = u(-1);", u=u, v=halo.write(other))
        loop.swap(u, other)
        loop.run(3)
    assert_array_equal(u[...], [last_wall] * 3 + [7] * 3 + [0] * 2)


def swapped_shift(u, v, body):
    loop = halo.Loop(u.grid)
    loop.stencil(body, u=u, v=halo.write(v))
    loop.swap(u, v)
    return loop


def test_a_new_wall_value_reaches_the_partners_of_two_loops(grid):
    u, v, w = (grid.field(np.float32, 1) for _ in "uvw")
    loops = [halo.Loop(grid), halo.Loop(grid)]
    for loop, partner in zip(loops, (v, w), strict=True):
        loop.stencil("v(0) = u(-1);", u=u, v=halo.write(partner))
        loop.swap(u, partner)
    for value in 100, 7:
        u.set(np.float32([value]), (range(-1, 0),))
        for loop in loops:
            loop.run(4)
        assert_array_equal(u[...], np.full(8, value))


def test_a_partner_with_a_fill_for_one_component_gets_the_others_values(grid):
    walls = [halo.Wall("even", components=[0])]
    u, v = (grid.field(np.float32, 1, components=2, walls=walls) for _ in "uv")
    u.set(np.float32([[0, 7]]), (range(-1, 0),))
    halo.Plan([u, v]).exchange()
    swapped_shift(u, v, "v(0,0) = u(-1,0); v(0,1) = u(-1,1);").run(4)
    assert_array_equal(u[:, 1], [7] * 4 + [0] * 4)


def test_a_partners_corner_is_not_its_whole_wall(context):
    grid = halo.Grid(context, (4, 4))
    u, v = (grid.field(np.float32, 1) for _ in "uv")
    u.set(np.full((1, 4), 7, np.float32), (range(-1, 0), range(4)))
    v.set(np.full((6, 1), 3, np.float32), (range(-1, 5), range(-1, 0)))
    swapped_shift(u, v, "v(0,0) = u(0,-1);").run(4)
    assert_array_equal(u[...], np.full((4, 4), 7))


@pytest.mark.parametrize("periodic", [False, True])
def test_a_partner_gets_a_walls_corner_beside_a_gap(periodic):
    blocks = [np.s_[2:, :], np.s_[:2, 2:]]
    grid = halo.Grid(halo.Context(parts=2), (4, 4), periodic=(periodic, False), blocks=blocks)
    u, v = (grid.field(np.float32, 1) for _ in "uv")
    u.set(np.full((4, 1), 7, np.float32), (range(4), range(-1, 0)))
    loop = halo.Loop(grid)
    loop.stencil("v(0,0) = u(-1,-1);", u=u, v=halo.write(v))
    loop.swap(u, v)
    loop.run(2)
    assert u[2, 0] == 7


def test_an_added_exchange_takes_the_fills_of_its_phase(grid):
    u, odd, even = (grid.field(np.float32, 2) for _ in range(3))
    u[...] = FIRST
    loop = halo.Loop(grid)
    for kind, seen in ("odd", odd), ("even", even):
        loop.stencil("u(0) += 0;", u=halo.update(u))
        loop.exchange(halo.Plan([u], subsets=[halo.Subset(1)], fills=[halo.Fill(u, kind)]))
        loop.stencil("v(0) = u(-1) + 10 * u(-2);", u=u, v=halo.write(seen))
    loop.run(2)
    assert (odd[0], even[0]) == (-21, 21)


@pytest.mark.parametrize("changes", [False, True])
def test_corners_that_a_plans_fills_spoil_are_mended(context, changes):
    grid = halo.Grid(context, (4, 4))
    walls = [halo.Wall("constant", halo.Side.X_LOW, 5), halo.Wall("constant", halo.Side.Y_LOW, 7)]
    u, v = (grid.field(np.float32, 1, walls=walls) for _ in "uv")
    loop = halo.Loop(grid)
    if changes:
        loop.stencil("u(0,0) += 1;", u=halo.update(u))
        loop.exchange(halo.Plan([u]))
    loop.exchange(halo.Plan([u], faces_only=True, subsets=[halo.Subset((0, 1))]))
    loop.stencil("v(0,0) = u(-1,-1);", u=u, v=halo.write(v))
    loop.run(2)
    assert v[0, 0] == 7


def behind_a_shallow_plan(u):
    u[...] = FIRST
    loop = halo.Loop(u.grid)
    loop.exchange(halo.Plan([u], subsets=[halo.Subset(1)]))
    loop.stencil("g(0) *= 0.5f;", g=halo.update(u), sides=halo.Side.X_LOW)
    return loop


def test_a_boundary_kernel_meets_fresh_fills_in_each_step(grid):
    u, v = (grid.field(np.float32, 2, walls="even") for _ in "uv")
    loop = behind_a_shallow_plan(u)
    loop.stencil("v(0) = u(-2);", u=u, v=halo.write(v))
    loop.run(3)
    assert_array_equal(v[:2], [1, 0.5])


def test_an_exchange_that_has_no_place_is_refused(grid):
    u, v = (grid.field(np.float32, 2, walls="even") for _ in "uv")
    loop = behind_a_shallow_plan(u)
    loop.stencil("v(0) = u(-2) + s(1);", s=halo.read_stale(u), u=u, v=halo.write(v))
    with pytest.raises(halo.Error, match="let the plan bring them"):
        loop.run(1)


def lagging_read(context, plans):
    grid = halo.Grid(context, 8, periodic=True)
    fresh, old, seen = (grid.field(np.float32, 1) for _ in range(3))
    loop = halo.Loop(grid)
    loop.stencil("s(0) = 0 * f(-1) + o(-1);", f=fresh, o=halo.read_stale(old), s=halo.write(seen))
    loop.stencil("u(0) += 1;", u=halo.update(fresh))
    for fields in plans(fresh, old):
        loop.exchange(halo.Plan(fields))
    loop.stencil("u(0) += 1;", u=halo.update(old))
    return loop, seen


@pytest.mark.parametrize("runs", [[3], [1, 1, 1]])
def test_stale_ghosts_lag_a_step_however_the_runs_are_cut(context, runs):
    loop, seen = lagging_read(context, lambda fresh, old: [[fresh], [old]])
    for steps in runs:
        loop.run(steps)
    assert seen[0] == 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_plan_that_would_refresh_stale_ghosts_between_runs_is_refused(context, order):
    loop, _ = lagging_read(context, lambda fresh, old: [[fresh, old][::order]])
    with pytest.raises(halo.Error, match="with a plan of its own"):
        loop.run(1)
