"""A stencil that only reduces misses no staggered point in silence."""

import numpy as np
import pytest
from common import SHAPE, noise

import libhalo as halo


def faces(context, periodic=False):
    grid = halo.Grid(context, SHAPE, split=(2, 2), periodic=periodic)
    fx, fy = (grid.field(np.float32, 1, staggered=s) for s in [(False, True), (True, False)])
    fx.set(noise(fx.shape, seed=1))
    fy.set(noise(fy.shape, seed=2))
    fx[3, -1], fy[-1, 4] = 2000, 3000
    return {"fx": fx, "fy": fy}


def greatest(fields, *values, **options):
    grid = fields["fx"].grid
    loop, most = halo.Loop(grid), halo.Reduction(grid.context)
    for value in values:
        used = {name: field for name, field in fields.items() if name in value}
        loop.stencil(f"halo_contribute(m, {value});", m=halo.max_into(most), **used, **options)
    loop.run(1)
    return most.get()


@pytest.mark.parametrize(
    ("value", "missed"),
    [
        ("fmax(fx(0,0), fy(0,0))", "fx"),
        ("fmax(fx(0,0) + fx(1,0), fy(0,0) + fy(1,0))", "fy"),
        ("fx(0,1) - fx(0,0)", "fx"),
        ("fmax(fx(1 - 1,0), fy(0,1))", "fx"),
    ],
)
def test_missing_the_last_points_is_refused(context, value, missed):
    with pytest.raises(halo.Error, match=f'points of "{missed}".*would miss'):
        greatest(faces(context), value)


def test_each_remedy_works(context):
    fields = faces(context)
    assert greatest(fields, "fmax(fmax(fx(0,0), fx(1,0)), fmax(fy(0,0), fy(0,1)))") == 3000
    assert greatest(fields, "fx(0,0)", "fy(0,0)") == 3000
    of_cells = max(fields["fx"][:, :-1].max(), fields["fy"][:-1].max())
    box = np.s_[: SHAPE[0], : SHAPE[1]]
    assert greatest(fields, "fmax(fx(0,0), fy(0,0))", box=box) == of_cells


def test_a_periodic_axis_has_no_further_point(context):
    assert greatest(faces(context, periodic=True), "fmax(fx(0,0), fy(0,0))") == 3000
