"""Plans, channels and bridges. PyOpenCL lets these tests see the ghosts."""

import gc
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from common import SHAPE, diffused, diffusion, noise, padded
from numpy.testing import assert_array_equal

import libhalo as halo

cl = pytest.importorskip("pyopencl")


def dense_field(grid, ghost, **options):
    u = grid.field(np.float32, ghost, dense=True, interleaved=True, **options)
    u.set(noise(u.shape))
    return u


def assert_stored(u, with_ghosts, width):
    for part in u.parts:
        box = tuple(slice(r.start + width, r.stop + width) for r in part.stored)
        assert_array_equal(part.array.get(), with_ghosts[box])


@pytest.mark.parametrize(
    ("kind", "mode", "sign"),
    [
        ("edge", "edge", 1),
        ("even", "symmetric", 1),
        ("odd", "symmetric", -1),
        ("even_cell", "reflect", 1),
        ("odd_cell", "reflect", -1),
    ],
)
def test_an_exchange_with_fills_matches_np_pad(context, kind, mode, sign):
    u = dense_field(halo.Grid(context, (8, 12), periodic=(False, True), split=(2, 2)), 2)
    fills = [halo.Fill(u, kind, halo.Side.Y_LOW), halo.Fill(u, sides=halo.Side.Y_HIGH, value=7)]
    halo.Plan(u, fills=fills, transport="staged").exchange()
    expected = np.pad(np.pad(noise(u.shape), [(0, 0), (2, 2)], "wrap"), [(2, 2), (0, 0)], mode)
    expected[:2] *= sign
    expected[-2:] = 7
    assert_stored(u, expected, 2)


def test_faces_only_leaves_the_corners_of_a_named_field(context):
    grid = halo.Grid(context, (8, 12), periodic=True, split=(2, 2))
    u = grid.field(np.int16, 1, dense=True, name="mask")
    u.set(np.ones(u.shape, np.int16))
    halo.Plan(u, faces_only=True).exchange()
    assert u.parts[0].array.get()[:3, :3].sum() == 8
    assert u.name == "mask"
    with pytest.raises(halo.Error, match='"mask"'):
        halo.Plan(u, reverse="sum")


def test_a_lone_process_agrees_with_itself_unless_it_fails(context):
    context.agree("seed", 7)
    with pytest.raises(halo.ArgumentError, match="no mesh"):
        context.agree("mesh", error="no mesh")


def test_a_subset_picks_depths_directions_and_components(context):
    u = dense_field(halo.Grid(context, (8, 12), periodic=True, split=(2, 2)), 2, components=3)
    subset = halo.Subset(depth=[(1, 2), 2], components={(-1, 0): [2], (0, 1): [0, 1]})
    plan = halo.Plan(u, subsets=[subset], transport="staged")
    plan.exchange()
    whole = padded(noise(u.shape), (True, True), 2)[:8, :10]
    expected = np.zeros_like(whole)
    for box in np.s_[2:-2, 2:-2], np.s_[1, 2:-2, 2], np.s_[2:-2, -2:, :2]:
        expected[box] = whole[box]
    assert_array_equal(u.parts[0].array.get(), expected)
    assert (plan.info.transport, plan.info.bytes) == ("staged", 4 * 4 * (6 + 4 * 2 * 2))
    assert "staged" in str(plan)


def test_explicit_copies_forwards_and_backwards(context):
    u = dense_field(halo.Grid(context, 8), 0, ghost_counts=[2, 0, 0, 1])
    values = noise(8)
    copies = [
        (halo.Region(2, indices=np.array([0, 9, 1])[::-2]), halo.Region(0, range(2, 4))),
        (halo.Region(0, range(1)), halo.Region(3, indices=[2])),
    ]
    halo.Plan(u, copies=copies, transport="staged").exchange()
    assert_array_equal(u.parts[0].array.get(), values[[0, 1, 5, 4]])
    halo.Plan(u, copies=copies, reverse="sum", transport="staged").exchange()
    assert_array_equal(u.get(), values * [2, 1, 1, 1, 2, 2, 1, 1])


def test_a_redistribution_and_other_fields_that_are_alike(context):
    rows, columns = (halo.Grid(context, SHAPE, split=split) for split in [(4, 1), (1, 4)])
    a, b, c = dense_field(rows, 0), columns.field(np.float32), columns.field(np.float32)
    plan = halo.Plan(a, redistribute_to=b, transport="staged")
    plan.exchange([a, c])
    assert_array_equal(c.get(), noise(SHAPE))
    assert not b.get().any()
    with pytest.raises(ValueError, match="1 fields, but the plan has 2"):
        plan.begin([a])
    with pytest.raises(halo.StateError):
        plan.end()
    with pytest.raises(ValueError, match="not one of the plan's"):
        halo.Plan(a, fills=[halo.Fill(b)])
    with pytest.raises(TypeError, match="must be a Side, not 5"):
        halo.Plan(a, fills=[halo.Fill(a, "constant", 5)])
    with pytest.raises(ValueError, match="'edge' fill takes no value"):
        halo.Plan(a, fills=[halo.Fill(a, "edge", value=5)])


def test_a_channel_moves_buffers(context):
    channel = halo.Channel(context, [(0, 3, 16)], transport="staged")
    parts, received = context.parts, np.zeros(4, np.float32)
    sent = cl.enqueue_copy(parts[0].queue, channel.buffers(0)[0], noise(4), is_blocking=False)
    channel.begin(after=[sent, None, None, None])
    done = channel.end(events=True)
    cl.enqueue_copy(parts[3].queue, received, channel.buffers(0)[1], wait_for=[done[3]])
    assert_array_equal(received, noise(4))
    assert (channel.info.messages, channel.info.bytes) == (1, 16)


class Post(halo.Bridge):
    """Joins two contexts on two threads."""

    process_count = 2

    def __init__(self, process, boxes, barrier):
        self.process, self.boxes, self.barrier = process, boxes, barrier
        self.open_count, self.released = 0, False

    def open(self, message):
        key = message.channel, message.source, message.target, message.index
        message.box = self.boxes.setdefault(key, queue.SimpleQueue())
        self.open_count += 1

    def start(self, message):
        if message.outgoing:
            message.box.put(bytes(message.data))

    def wait(self, message):
        if not message.outgoing:
            message.data[:] = message.box.get(timeout=60)

    def close(self, message):
        self.open_count -= 1

    def release(self):
        self.released = True

    def sum(self, values):
        self.boxes[self.process] = values.copy()
        self.barrier.wait()
        values += self.boxes[1 - self.process]
        self.barrier.wait()


def test_a_bridge_written_in_python():
    def process(bridge):
        loop, u, _ = diffusion(halo.Context(1, bridge=bridge))
        loop.run(5)
        return u.get(out=np.zeros(SHAPE, np.float32)), u.max()

    boxes, barrier = {}, threading.Barrier(2, timeout=60)
    bridges = [Post(number, boxes, barrier) for number in range(2)]
    with ThreadPoolExecutor(2) as pool:
        (a, a_max), (b, b_max) = pool.map(process, bridges)
    expected = diffused(noise(SHAPE), 5)
    assert_array_equal(a + b, expected)
    assert a_max == b_max == expected.max()
    assert all(bridge.released and bridge.open_count == 0 for bridge in bridges)


def test_a_bridge_outlasts_objects_that_are_collected_in_a_cycle():
    bridge = Post(0, {}, None)
    bridge.process_count, bridge.sum = 1, lambda values: None
    u = halo.Grid(halo.Context(2, bridge=bridge), 8).field(np.float32, 1)
    u.plan = halo.Plan(u, transport="bridge")
    del u
    gc.collect()
    assert bridge.released and bridge.open_count == 0


def test_an_exception_in_a_bridge_comes_back():
    class Broken(Post):
        def sum(self, values):
            raise ConnectionError("the line is down")

    with pytest.raises(ConnectionError, match="the line is down"):
        halo.Context(1, bridge=Broken(0, {}, None))
