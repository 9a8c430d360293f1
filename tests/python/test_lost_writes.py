"""A write to what indexing gave would not reach the field, and so is refused."""

import pickle

import numpy as np
import pytest
from common import SHAPE, noise

import libhalo as halo


@pytest.fixture
def u(context):
    field = halo.Grid(context, SHAPE).field(np.float32)
    field.set(noise(SHAPE))
    return field


@pytest.mark.parametrize(
    "write",
    ["u[3][5] = 1", "u[2:4].fill(1)", "u[3][2:4] += 1", "u[...].T[5] = 1", "next(iter(u))[0] = 1"],
)
def test_the_refusal_says_what_to_write(u, write):
    with pytest.raises(ValueError, match=r"u\[3, 5\] = 1"):
        exec(write)


@pytest.mark.parametrize(
    "write", ["np.copyto(u[3], 1)", "np.add(1, 1, out=u[3])", "u[3].sort()", "u[3].flat[5] = 1"]
)
def test_numpy_refuses_its_other_writes(u, write):
    with pytest.raises(ValueError, match="read-only"):
        exec(write)


def test_updates_reach_the_field(u):
    expected = noise(SHAPE)
    for target in [u, expected]:
        target[:2] += 1
        target[3, 5] *= 2
        target[4, 6, ...] -= 3
        target[5] = target[6]
        target /= 4
    np.testing.assert_array_equal(u.get(), expected)


def test_what_is_made_from_a_read_is_the_users_own(u):
    row = noise(SHAPE)[3]
    made = [u[3].copy(), u[3] + 0, u[3].astype(float), pickle.loads(pickle.dumps(u[3])), u.get(3)]
    for values in made:
        view = values[:2]
        view += 1
        values[2:4].fill(7)
        values[5] = 8
        assert list(values[:6]) == [row[0] + 1, row[1] + 1, 7, 7, row[4], 8]
    assert type(u[3] + 0) is np.ndarray
    assert type(u[3].sum()) is np.float32
    assert repr(u[3]) == repr(row)
