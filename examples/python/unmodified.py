"""A PyOpenCL kernel that knows nothing of libhalo runs on four parts, with its exchange hidden."""

import numpy as np
import pyopencl as cl

import libhalo as halo

source = """
kernel void smooth(global const float *u, global float *next, int width)
{
    int i = get_global_id(1) * width + get_global_id(0);
    next[i] = (u[i - width] + u[i + width] + u[i - 1] + u[i + 1]) / 4;
}
"""
first = np.random.default_rng(1).random((120, 90), dtype=np.float32)

cl_context = cl.Context(halo.list_devices()[:1])
program = cl.Program(cl_context, source).build()
context = halo.Context(queues=[cl.CommandQueue(cl_context) for _ in range(4)])

grid = halo.Grid(context, first.shape, periodic=True)
u = grid.field(np.float32, ghost=1, dense=True)
v = grid.field(np.float32, ghost=1, dense=True)
u.set(first)
widths = [np.int32(part.array.shape[1]) for part in u.parts]

loop = halo.Loop(grid)
loop.exchange(halo.Plan([u]))
loop.launch(program.smooth, halo.read(u), halo.write(v), widths, radius=1)
loop.swap(u, v)
loop.run(100)

print(loop)
print(f"the values lie from {u.min():.4f} to {u.max():.4f}")
