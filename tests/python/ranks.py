"""Tests that every rank of an MPI job runs."""

import signal
import sys

import numpy as np
import pytest
from common import SHAPE, at_centres, depositing, diffused, diffusion, noise, random_index, tallies
from mpi4py import MPI
from numpy.testing import assert_array_equal

import libhalo as halo
from libhalo import _handle

world = MPI.COMM_WORLD


@pytest.fixture(scope="module")
def context():
    return halo.Context(parts=1 + world.rank, comm=world)


def whole(u):
    return world.allreduce(u.get(out=np.zeros(u.shape, u.dtype)))


def test_a_read_gives_no_zeros_for_the_points_of_other_ranks(context):
    u = halo.Grid(context, 9).field(np.float32, ghost=1, staggered=True)
    u.set(np.ones(12), range(-1, 11))
    snapshot = halo.Snapshot(u)
    snapshot.begin()
    for read in u.get, snapshot.end, snapshot.poll:
        with pytest.raises(ValueError, match=r"owns only \d of these 10 points .* `gather`"):
            read()
    mine = range(-1, 3) if world.rank == 0 else range(3, 11)
    assert_array_equal(u.get(mine), np.ones(len(mine)))
    kept = snapshot.end(out=np.full(10, 7, np.float32))
    assert_array_equal(kept, [1 if point in mine else 7 for point in range(10)])


def test_a_loop_over_the_ranks_matches_numpy(context):
    assert (context.comm, context.process, context.process_count) == (world, world.rank, world.size)
    loop, u, _ = diffusion(context)
    if world.rank == 0:
        assert "not compiled" in str(loop)
    counts = []
    loop.run(30, progress=counts.append if world.rank == 0 else None)
    expected = diffused(noise(SHAPE), 30)
    assert sum(counts) == (30 if world.rank == 0 else 0)
    assert u.max() == expected.max()
    assert_array_equal(whole(u), expected)
    assert_array_equal(u.gather(root=1), expected if world.rank == 1 else None)


def test_a_gathered_field_is_still_exchanged(context):
    loop, u, _ = diffusion(context)
    loop.run(2)
    u.gather(root=0)
    seen = u.grid.field(np.float32)
    later = halo.Loop(u.grid)
    later.stencil("seen(0,0) = u(1,1);", u=u, seen=halo.write(seen))
    later.run(1)
    assert_array_equal(whole(seen)[:-1, :-1], diffused(noise(SHAPE), 2)[1:, 1:])


def test_a_sum_learns_of_an_exchange_that_one_rank_skipped(context):
    grid = halo.Grid(context, 9, periodic=True, blocks=[range(0), range(4), range(4, 9)])
    d = grid.field(np.int32, 1)
    loop, outside = depositing(d), halo.Plan(d)
    for _ in range(2):
        loop.run(1)
        assert_array_equal(whole(d), np.ones(9))
        if world.rank > 0:
            outside.exchange()


def test_ctrl_c_on_one_rank_stops_all_at_one_step(context):
    loop, u, _ = diffusion(context)
    interrupt = (lambda _: signal.raise_signal(signal.SIGINT)) if world.rank == 1 else None
    with pytest.raises(KeyboardInterrupt):
        loop.run(10**15, progress=interrupt)
    assert_array_equal(whole(u), diffused(noise(SHAPE), loop.steps))


def test_a_rank_that_dies_within_an_exchange_does_not_wait_at_exit(context, monkeypatch):
    plan = halo.Plan(halo.Grid(context, 8).field(np.float32, 1))
    if world.rank == 0:
        plan.begin()
        with monkeypatch.context() as patch:
            patch.setattr(sys, "last_value", RuntimeError(), raising=False)
            patch.setattr(_handle, "_alive", [plan])
            patch.setattr(plan, "_pointer", plan._pointer)  # so that it comes back
            _handle._destroy_all()
    world.barrier()
    if world.rank != 0:
        plan.begin()
    plan.end()


def test_a_run_stops_on_a_result(context):
    loop, total, _, clock = tallies(context)
    assert loop.run_until(clock, 9, max_steps=99, rises=True, lag=3)
    assert (loop.steps, total.get()) == (12, noise(SHAPE).sum())


def test_every_rank_gets_all_points_of_a_probe(context):
    loop, u, _ = diffusion(context)
    everywhere = np.random.default_rng(1).integers(0, SHAPE, (9001, 2))
    probes = [(loop.probe(u, points), points) for points in (everywhere, np.array([[0, 0]]))]
    loop.run(40)
    fields = np.array([diffused(noise(SHAPE), step) for step in range(1, 41)])
    for probe, points in probes:
        assert_array_equal(probe.take(), fields[:, points[:, 0], points[:, 1]])
    with pytest.raises(halo.RemoteError, match="disagree on the probe"):
        loop.probe(u, [(0, world.rank)])


def test_any_communicator_serves():
    alone = world.Split(world.rank)
    context = halo.Context(parts=1, comm=alone)
    alone.Free()
    u = halo.Grid(context, 4).field(np.float32)
    u.set(np.full(4, world.rank))
    assert (context.part_count, u.sum()) == (1, 4 * world.rank)
    with pytest.raises(halo.ArgumentError, match="MPI_COMM_NULL"):
        halo.Context(comm=MPI.COMM_NULL)
    with pytest.raises(TypeError, match="mpi4py"):
        halo.Context(comm=0)


def test_all_ranks_save_and_load_one_file(context, tmp_path):
    path = world.bcast(tmp_path / "u.h5")
    loop, u, _ = diffusion(context)
    probe = loop.probe(u, [(23, 35), (0, 0)], every=2)
    try:
        writer = halo.hdf5.Writer({"u": u, "traces": probe})
    except ImportError as error:
        pytest.skip(str(error))
    with writer:
        loop.run(4)
        writer.save(path, 4)
        loop.run(2)
    assert halo.hdf5.load(path, {"u": u, "traces": probe}) == (4, {})
    fields = np.array([diffused(noise(SHAPE), step) for step in (2, 4)])
    assert_array_equal(whole(u), fields[-1])
    assert_array_equal(probe.get(), fields[:, [23, 0], [35, 0]])


@pytest.mark.parametrize("split", [(3, 1), (1, 3)])
def test_slices_are_gathered_and_shown_across_ranks(context, tmp_path, split):
    h5py = pytest.importorskip("h5py")
    random, prefix = np.random.default_rng(5), world.bcast(tmp_path / "film")
    grid = halo.Grid(context, (9, 13), periodic=(False, True), split=split)
    u = grid.field(np.float64, staggered=True)
    values = noise(u.shape, np.float64)
    u.set(values)
    for root in [0, 1] * 10:
        box = random_index(random, u.shape, rising=True)
        assert_array_equal(u.gather(root, box=box), values[box] if world.rank == root else None)
    for box in np.s_[:, :], np.s_[2::3, ::4], np.s_[:, 12:]:
        try:
            writer = halo.hdf5.Writer({"u": u}, series=True, box=box)
        except ImportError as error:
            pytest.skip(str(error))
        with writer:
            writer.save(prefix, 0)
        with h5py.File(f"{prefix}_000000.hdf") as file:
            assert_array_equal(file["VTKHDF/PointData/u"][0], at_centres(u, values)[box])
    with pytest.raises(halo.RemoteError, match="disagree"):
        halo.hdf5.Writer({"u": u}, series=True, box=np.s_[world.rank :, :])


@pytest.mark.parametrize("split", [(3, 1), (1, 3)])
def test_an_index_gives_true_values_or_an_error(context, split):
    u = halo.Grid(context, (9, 13), split=split).field(np.int32, 1, components=2, staggered=True)
    values, random = noise(u.shape, np.int32), np.random.default_rng(6)
    u[...] = values
    mine = np.zeros(u.shape, bool)
    for part in u.parts:
        mine[part.owned] = True
    refusals = 0
    for seed in range(150):
        index = random_index(random, u.shape)
        if mine[index].all():
            assert_array_equal(u[index], values[index])
        else:
            refusals += 1
            with pytest.raises(ValueError, match="owns only"):
                u[index]
        u[index] = values[index] = noise(values[index].shape[1:], np.int32, seed)
    assert 0 < refusals < 150
    assert_array_equal(whole(u), values)
    for read in np.asarray, list:
        with pytest.raises(ValueError, match="`gather`"):
            read(u)
    assert np.max(u) == values.max()
