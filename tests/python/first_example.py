"""The package's first example, checked against NumPy. It must need no other package."""

import sys

import numpy as np
from common import SOURCE as source
from common import diffused, noise

import libhalo as halo

first = noise((300, 400))

context = halo.Context()  # or parts=4, queues=[PyOpenCL queues], comm=an mpi4py communicator
grid = halo.Grid(context, shape=(300, 400), periodic=(False, True))  # NumPy's axis order
u = grid.field(np.float32, ghost=1)
v = grid.field(np.float32, ghost=1)
u.set(first)
loop = halo.Loop(grid)
loop.exchange(halo.Plan([u]))
loop.kernel(source, "diffuse", halo.read(u), halo.write(v), np.float32(0.2), radius=1)
loop.swap(u, v)
loop.run(1000)
print(u.max(), u.get().shape)

expected = diffused(first, 1000)
assert np.array_equal(u.get(), expected) and u.max() == expected.max()
assert not {"pyopencl", "mpi4py", "tqdm"} & set(sys.modules)
