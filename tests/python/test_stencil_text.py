"""Text and types that could mislead the library's reading of a stencil, against NumPy."""

import numpy as np
import pytest

import libhalo as halo

FIRST = np.random.default_rng(3).random((16, 12), np.float32)
ABOVE = np.roll(FIRST, -1, 0)


def stepped(context, body, first=FIRST, **options):
    grid = halo.Grid(context, first.shape, split=(4, 1), periodic=True)
    u, v = (grid.field(first.dtype, ghost=1) for _ in "uv")
    u.set(first)
    loop = halo.Loop(grid)
    loop.stencil(body, u=u, v=halo.write(v), **options)
    loop.run(1)
    return v.get()


@pytest.mark.parametrize(
    ("helpers", "body"),
    [
        ("#define NEXT \\ \t\r\n u(0,1)", "v(0,0) = NEXT;"),
        ("float get_num_cells(float a) { return a; }", "v(0,0) = get_num_cells(u(0,1));"),
        ("", "float u; fract(0.5f, &u); v(0,0) = u(0,1) + u;"),
        ("", "#if 0\nv(0,0,0) = u(0,0,1);\n#else\nv(0,0) = u(0,1);\n#endif"),
        ("", "#if 0\nv(0,0) = u(0,2);\n#else\nv(0,0) = u(0,1);\n#endif"),
    ],
    ids=["blank after backslash", "helper", "local address", "dead third axis", "dead far read"],
)
def test_the_read_of_a_neighbour_is_found(context, helpers, body):
    np.testing.assert_array_equal(stepped(context, body, helpers=helpers), ABOVE)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("v(0,0) = u(0,2);", r'reads "u\(0,2\)", which lies beyond the ghosts'),
        ("v(1,0) = 1;", r'uses "v\(1,0\)"'),
        ("v(0,0) = u(0,0,1);", "too many arguments"),
    ],
)
def test_a_mistake_in_a_live_branch_is_still_an_error(context, line, message):
    with pytest.raises(halo.Error, match=message):
        stepped(context, f"#if 1\n{line}\n#endif")


def test_a_dead_branch_does_not_vouch_for_the_last_faces(context):
    grid = halo.Grid(context, FIRST.shape, split=(4, 1))
    faces = grid.field(np.float32, ghost=1, staggered=(False, True))
    body = "#if 0\nhalo_contribute(s, f(1,0));\n#endif\nhalo_contribute(s, f(0,0));"
    with pytest.raises(halo.Error, match="outside any #if"):
        halo.Loop(grid).stencil(body, f=faces, s=halo.sum_into(halo.Reduction(context)))


@pytest.mark.parametrize("pragma", ["", "#ifdef FAST\n#pragma OPENCL FP_CONTRACT ON\n#endif\n"])
def test_only_a_live_pragma_turns_contraction_on(context, pragma):
    helpers = pragma + "float contract(float a, float b) { return a * b + b; }"
    result = stepped(context, "v(0,0) = contract(u(0,0), u(0,1));", helpers=helpers)
    np.testing.assert_array_equal(result, FIRST * ABOVE + ABOVE)


def test_records_serve_as_vectors_only_if_their_names_agree(context):
    body = "v(0,0) = u(0,0); v(0,0).x = 0;"
    result = stepped(context, body, np.ones(FIRST.shape, [("x", "f4"), ("y", "f4")]))
    assert result.ravel().tolist() == [(0, 1)] * FIRST.size
    for names in "yx", "abc":
        with pytest.raises(TypeError, match="'u' has records"):
            stepped(context, body, np.ones(FIRST.shape, [(name, "f4") for name in names]))
