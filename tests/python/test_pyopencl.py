"""PyOpenCL's queues, events, arrays and kernels."""

import gc
import signal
import threading

import numpy as np
import pytest
from common import PERIODIC, SHAPE, SOURCE, diffused, diffusion, noise, padded, two_fields
from numpy.testing import assert_array_equal

import libhalo as halo

cl = pytest.importorskip("pyopencl")
cl_array = pytest.importorskip("pyopencl.array")
cl_tools = pytest.importorskip("pyopencl.tools")

# These know nothing of libhalo.
PLAIN = """
#pragma OPENCL FP_CONTRACT OFF
void at(int i, global const float *u, global float *next, int pitch, float weight)
{
    next[i] = u[i] + weight * (u[i - 1] + u[i + 1] + u[i - pitch] + u[i + pitch] - 4 * u[i]);
}
kernel void diffuse(global const float *u, global float *next, int pitch, float weight)
{
    at(get_global_id(1) * pitch + get_global_id(0), u, next, pitch, weight);
}
kernel void rows_first(global const float *u, global float *next, int pitch, float weight)
{
    at((get_global_id(0) + 1) * pitch + get_global_id(1) + 1, u, next, pitch, weight);
}
kernel void stamp(ulong step, local float *scratch, global const float *table, global float *u)
{
    u[get_global_id(0)] = table[step];
}
"""


@pytest.fixture(scope="module")
def queues(context):
    device = context.parts[0].device
    assert device in halo.list_devices()
    own = cl.Context([device])
    # Intel's CPU runtime needs `own` to stay alive.
    yield [cl.CommandQueue(own) for _ in range(2)]


@pytest.fixture(scope="module")
def own(queues):
    return halo.Context(queues=queues)


@pytest.fixture(scope="module")
def program(own):
    return own.parts[0].build(PLAIN)


@pytest.fixture
def pools(queues):
    return {queue: cl_tools.MemoryPool(cl_tools.ImmediateAllocator(queue)) for queue in queues}


def test_queues_and_devices_go_in_and_come_out(own, queues):
    assert [part.queue for part in own.parts] == queues
    assert own.parts[1].context == queues[1].context
    assert halo.Context(devices=[queues[0].device]).parts[0].device_name == queues[0].device.name


def test_a_call_that_waits_releases_the_gil(own, queues):
    """Otherwise the timer could never end the wait."""
    gate = cl.UserEvent(queues[0].context)
    cl.enqueue_barrier(queues[0], wait_for=[gate])
    threading.Timer(0.1, gate.set_status, [cl.command_execution_status.COMPLETE]).start()
    own.finish()
    assert gate.command_execution_status == cl.command_execution_status.COMPLETE


def test_a_parts_array_follows_swaps_and_is_no_copy(own):
    loop, u, _ = diffusion(own)
    part = u.parts[1]
    loop.run(3)
    array = part.array
    memory = np.empty(array.base_data.size, np.uint8)
    cl.enqueue_copy(part.queue, memory, array.base_data)
    seen = np.ndarray(array.shape, array.dtype, memory, array.offset, array.strides)
    assert_array_equal(seen[part.inner], diffused(noise(SHAPE), 3)[part.owned])
    cl.enqueue_fill_buffer(part.queue, array.base_data, np.float32(5), 0, len(memory))
    assert (u.get(part.owned) == 5).all()


def test_arrays_of_any_order_are_used_in_place_with_events(own, queues):
    grid = halo.Grid(own, SHAPE, periodic=PERIODIC, split=(2, 1))
    whole = padded(noise(SHAPE), PERIODIC)
    arrays = [cl_array.zeros(queue, (15, 38), np.float32, order="F")[1:] for queue in queues]
    u = grid.field(np.float32, 1, arrays=arrays)
    grid.field(np.float32, 1, arrays=arrays)  # A second loan must not end the first.
    u.set(noise(SHAPE))
    plan = halo.Plan(u, corners=True)
    packed = plan.begin(after=[cl.enqueue_marker(queues[0]), None], events=True)
    done = plan.end(after=packed, events=True)
    for part, array, event in zip(u.parts, arrays, done, strict=True):
        seen = np.empty((15, 38), np.float32, order="F")
        cl.enqueue_copy(part.queue, seen, array.base_data, wait_for=[event])
        assert_array_equal(seen[1:], whole[12 * part.number :][:14])
        assert part.buffer is array.base_data
    with pytest.raises(ValueError, match=r"need \(12, 36\)"):
        grid.field(np.float32, arrays=arrays)
    with pytest.raises(ValueError, match="axes of float32"):
        grid.field(np.int32, 1, arrays=arrays)
    with pytest.raises(ValueError, match="1 entries, but there are 2 local parts"):
        grid.field(np.float32, 1, arrays=arrays[:1])
    with pytest.raises(TypeError, match="PyOpenCL's arrays, not ndarray"):
        grid.field(np.float32, 1, arrays=[whole, whole])


def test_a_write_to_other_shared_memory_leaves_a_boundary_kernels_work(own, queues):
    grid = halo.Grid(own, 8)
    first, second = ([cl_array.zeros(queue, 6, np.float32) for queue in queues] for _ in range(2))
    a, same_as_a, b, same_as_b = (
        grid.field(np.float32, 1, arrays=arrays, walls="even")
        for arrays in (first, first, second, second)
    )
    seen = grid.field(np.float32)
    loop = halo.Loop(grid)
    loop.stencil("a(0) += 1;", a=halo.update(same_as_a))
    loop.stencil("a(0) = 99;", a=halo.write(a), sides=halo.Side.X_LOW)
    loop.stencil("b(0) = a(-1);", a=a, b=halo.write(b))
    loop.stencil("seen(0) = a(-1) + b(0);", a=a, b=same_as_b, seen=halo.write(seen))
    loop.run(2)
    assert_array_equal(seen.get(), [198] + [4] * 7)


@pytest.mark.parametrize("shift", [-1, 1])
def test_a_write_through_a_shifted_view_reaches_the_neighbours(own, queues, shift):
    grid = halo.Grid(own, SHAPE, periodic=True, split=(2, 1))
    arrays = [cl_array.zeros(queue, (14, 38), np.float32) for queue in queues]
    u = grid.field(np.float32, 1, arrays=arrays)
    view = grid.field(np.float32, arrays=[a[1:-1, 1 + shift : 37 + shift] for a in arrays])
    seen = grid.field(np.float32)
    loop = halo.Loop(grid)
    loop.stencil("view(0,0) += 1;", view=halo.update(view))
    loop.stencil("seen(0,0) = u(0,1);", u=u, seen=halo.write(seen))
    loop.run(3)
    expected = np.full(SHAPE, 3)
    expected[:, 0 if shift > 0 else -1] = 0
    assert_array_equal(seen.get(), expected)


@pytest.mark.parametrize(("style", "tile"), [("shells", "auto"), ("whole", "1")])
def test_a_send_waits_for_the_rows_that_a_shifted_view_writes(
    own, queues, monkeypatch, style, tile
):
    monkeypatch.setenv("HALO_SCHEDULE", style)
    monkeypatch.setenv("HALO_TILE", tile)
    rows, shift = 256, 40
    grid = halo.Grid(own, (2 * rows, 64), split=(2, 1))
    arrays = [cl_array.zeros(queue, (rows + shift + 2, 64), np.float32) for queue in queues]
    view = grid.field(np.float32, ((shift + 1, 1), 0), arrays=arrays)
    u = grid.field(np.float32, ((1, shift + 1), 0), arrays=arrays)
    seen = grid.field(np.float32)
    loop = halo.Loop(grid)
    loop.stencil("view(0,0) = n + 1;", view=halo.write(view), n=halo.step())
    loop.stencil("seen(0,0) = u(0,-1);", u=u, seen=halo.write(seen))
    loop.run(3)
    assert_array_equal(seen[rows], np.full(64, 3))


def test_arrays_without_physical_ghosts(own, queues):
    arrays = [cl_array.to_device(queue, noise(5, seed=i)) for i, queue in enumerate(queues)]
    u = halo.Grid(own, 8).field(np.float32, 1, no_physical_ghosts=True, arrays=arrays)
    assert_array_equal(u.get(), [*noise(5, seed=0)[:4], *noise(5, seed=1)[1:]])


def test_dropped_pooled_arrays_stay_out_of_their_pool(own, queues, pools):
    def pooled():
        return [cl_array.zeros(q, (14, 38), np.float32, allocator=pools[q]) for q in queues]

    grid = halo.Grid(own, SHAPE, periodic=PERIODIC, split=(2, 1))
    u, v = (grid.field(np.float32, 1, arrays=pooled()) for _ in range(2))
    u.set(noise(SHAPE))
    loop = halo.Loop(grid)
    loop.exchange(halo.Plan(u))
    loop.kernel(SOURCE, "diffuse", halo.read(u), halo.write(v), np.float32(0.2), radius=1)
    loop.swap(u, v)
    loop.run(1)
    # Now u holds what was lent to v.
    del loop, v
    gc.collect()
    pooled()
    assert_array_equal(u.get(), diffused(noise(SHAPE), 1))
    del u
    gc.collect()
    assert [pool.active_blocks for pool in pools.values()] == [0, 0]


def test_tables_and_the_step_reach_a_kernel(own, queues, pools):
    def tables(*values):
        return [cl_array.to_device(queue, np.float32(values), pools[queue]) for queue in queues]

    by, u = two_fields(own)
    loop = halo.Loop(u.grid)
    others = halo.table(tables(1, 2, 4, 8)), halo.step(), halo.local(16)
    stage = loop.kernel(SOURCE, "add", halo.update(u), halo.read_cell(by), *others)
    del others
    gc.collect()
    replacement = tables(0, 0, 0, 16)
    loop.run(2)
    stage.set(2, replacement)
    loop.steps = 3
    loop.run(1)
    assert_array_equal(u.get(), noise(SHAPE) * 19)
    with pytest.raises(ValueError, match="no offset"):
        stage.set(2, [table[1:] for table in replacement])
    del stage, replacement
    gc.collect()
    assert [pool.active_blocks for pool in pools.values()] == [1, 1]


@pytest.mark.parametrize(
    ("name", "ghost", "options"),
    [("diffuse", 1, {}), ("diffuse", 2, {}), ("rows_first", 1, {"first_id": 0, "axes": (0, 1)})],
)
def test_an_unmodified_kernel_runs_with_overlap(own, program, monkeypatch, name, ghost, options):
    # On a GPU, a loop would not choose to overlap so few cells.
    monkeypatch.setenv("HALO_SCHEDULE", "shells")
    grid = halo.Grid(own, SHAPE, periodic=PERIODIC, cuts=[None, [15]])
    u, v = (grid.field(np.float32, ghost, dense=True) for _ in range(2))
    u.set(noise(SHAPE))
    pitches = [np.int32(part.array.shape[1]) for part in u.parts]
    loop = halo.Loop(grid, exchange_every=ghost, x_shell=2)
    loop.exchange(halo.Plan(u))
    args = halo.read(u), halo.write(v), pitches, np.float32(0.2)
    stage = loop.launch(getattr(program, name), *args, radius=1, **options)
    loop.swap(u, v)
    loop.run(5)
    stage.set(3, 0.1)
    loop.run(2)
    assert_array_equal(u.get(), diffused(diffused(noise(SHAPE), 5), 2, 0.1))
    assert "interior" in str(loop)


def test_an_unmodified_kernel_takes_the_other_arguments(own, queues, program):
    u = halo.Grid(own, 16).field(np.float32, dense=True)
    tables = [
        cl_array.to_device(queue, np.float32([1, 2, 3]) * 10**i) for i, queue in enumerate(queues)
    ]
    loop = halo.Loop(u.grid)
    args = halo.step(), halo.local(4), halo.buffers(tables), halo.write(u)
    stage = loop.launch(program.stamp, *args, work_group=4)
    loop.run(2)
    assert_array_equal(u.get(), np.repeat([2, 20], 8))
    stage.set(2, [cl_array.to_device(queue, np.float32([0, 0, 7])) for queue in queues])
    loop.run(1)
    assert (u.get() == 7).all()
    padded = halo.write(u.grid.field(np.float32, ghost=1))
    with pytest.raises(ValueError, match="make the field `dense`"):
        loop.launch(program.stamp, *args[:3], padded, work_group=4)
    with pytest.raises(ValueError, match="has 4 parameters, but is given 3"):
        loop.launch(program.stamp, *args[:3])
    with pytest.raises(ValueError, match="argument 0 has size 4, but the parameter's type ulong"):
        loop.launch(program.stamp, np.int32(1), *args[1:])


GROUPS = """
kernel void count(global int *u)
{
    int i = get_group_id(0) * get_local_size(0) + get_local_id(0);
    if (i < get_global_size(0)) u[i] = SCALE * i + get_num_groups(0);
}
kernel void plain(global int *u) { u[get_global_id(0)] += SCALE; }
"""


def test_built_kernels_see_their_groups_and_may_differ_by_part(own, queues):
    u = halo.Grid(own, 16).field(np.int32, dense=True)
    context = queues[0].context
    programs = [cl.Program(context, GROUPS).build(f"-DSCALE={scale}") for scale in (10, 100)]
    binary = cl.Program(context, programs[0].devices, programs[0].binaries).build()
    loop = halo.Loop(u.grid)
    loop.launch([p.count for p in programs], halo.write(u), work_group=4, box=np.s_[2:])
    loop.launch(cl.Kernel(binary, "plain"), halo.update(u))
    loop.run(1)
    assert u.get().tolist() == [10, 10, *range(32, 92, 10), *range(12, 812, 100)]


TYPED = """
typedef REAL real;
typedef struct { int count; real factor; } scaling;
kernel void scale(global real *u, global const int2 *table, int offset, real by, scaling with)
{
    u[get_global_id(0)] = offset + by + table->y + with.count * with.factor;
}
"""


def test_an_unmodified_kernel_refuses_every_wrong_dtype(own, queues):
    grid = halo.Grid(own, 8)
    u = grid.field(np.float32, dense=True)
    kernel = cl.Program(queues[0].context, TYPED).build("-DREAL=float").scale

    def tables(dtype):
        return [cl_array.to_device(queue, np.array([0, 100], dtype)) for queue in queues]

    scaling = np.array((2, 500), "i4,f4")
    right = [halo.write(u), halo.table(tables(np.int32)), np.int32(3), np.float32(0.5), scaling]
    loop = halo.Loop(grid)
    for index, wrong in [
        (0, halo.write(grid.field(np.int32, dense=True))),
        (0, halo.write(grid.field(np.float64, dense=True))),
        (0, np.int64(1)),
        (1, halo.table(tables(np.float32))),
        (2, np.float32(3)),
        (2, [np.float32(3), np.float32(3)]),
        (2, halo.read_cell(u)),
        (3, np.int32(1)),
        (3, halo.step()),
        (4, np.float32(1)),
    ]:
        with pytest.raises(ValueError, match=f'kernel "scale", parameter {index}: '):
            loop.launch(kernel, *right[:index], wrong, *right[index + 1 :])
    stage = loop.launch(kernel, *right)
    with pytest.raises(TypeError, match="one dtype"):
        stage.set(1, tables(np.int64))
    loop.run(1)
    assert (u.get() == 1103.5).all()


def test_a_kernel_of_another_opencl_context_is_refused(context, program):
    with pytest.raises(ValueError, match="another OpenCL context"):
        halo.Loop(halo.Grid(context, 8)).launch(program.stamp)


def with_function(context, program, before):
    kernel = program.diffuse

    def diffuse(call, u, v):
        before(call)
        y, x = call.cells
        args = u.data, v.data, np.int32(u.shape[1]), np.float32(0.2)
        kernel(call.queue, (len(x), len(y)), None, *args, global_offset=(x.start + 1, y.start + 1))

    u, v = two_fields(context, dense=True)
    loop = halo.Loop(u.grid)
    loop.exchange(halo.Plan(u))
    loop.function(diffuse, halo.read(u), halo.write(v), radius=1)
    loop.swap(u, v)
    return loop, u


def test_a_function_launches_and_ctrl_c_within_it_loses_nothing(own, program):
    calls = []

    def before(call):
        calls.append(call)
        if len(calls) == 1:
            signal.raise_signal(signal.SIGINT)

    loop, u = with_function(own, program, before)
    with pytest.raises(KeyboardInterrupt):
        loop.run(1000)
    assert loop.steps == 1
    loop.run(3)
    assert_array_equal(u.get(), diffused(noise(SHAPE), 4))
    assert {call.step for call in calls} == {0, 1, 2, 3}
    assert all(call.block == u.grid.block(call.part).cells for call in calls)


def test_an_exception_in_a_function_comes_back(queues, program):
    loop, u = with_function(halo.Context(queues=queues), program, lambda call: 1 / (2 - call.step))
    with pytest.raises(ZeroDivisionError):
        loop.run(5)
    with pytest.raises(halo.FailedError, match="ZeroDivisionError"):
        u.get()


def test_a_function_may_drop_objects_but_not_call_the_library(queues, program):
    context = halo.Context(queues=queues)
    spare = list(two_fields(context))
    loop, u = with_function(context, program, lambda call: u.max() if call.step else spare.clear())
    loop.run(1)
    assert_array_equal(u.get(), diffused(noise(SHAPE), 1))
    with pytest.raises(halo.StateError, match="a callback must not"):
        loop.run(1)


def test_a_padded_array_is_not_set_askew(context):
    u, _ = two_fields(context)
    array = u.parts[0].array
    with pytest.raises(ValueError, match="gaps between its rows"):
        array.set(np.ones(array.shape, np.float32))
    assert_array_equal(u.get(), noise(SHAPE))
