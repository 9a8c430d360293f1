import os
import runpy
import subprocess
import sys

import numpy as np
import pytest
from common import ROOT


def run(*command):
    # The Khronos loader cuts OCL_ICD_FILENAMES short in this process, but not in Python's copy.
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ)
    assert done.returncode == 0, done.stderr
    return done


def test_the_first_example_runs_and_ends_cleanly():
    done = run(sys.executable, "-B", "-W", "error", ROOT / "tests/python/first_example.py")
    assert done.stdout.endswith(" (300, 400)\n")
    assert "Exception" not in done.stderr


def test_the_unmodified_kernel_matches_numpy():
    pytest.importorskip("pyopencl")
    example = runpy.run_path(str(ROOT / "examples/python/unmodified.py"))
    u = example["first"]
    for _ in range(100):
        u = (np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1)) / 4
    np.testing.assert_array_equal(example["u"].get(), u)


@pytest.mark.skipif("HEAT" not in os.environ, reason="heat is not built")
def test_heat_matches_the_c_program_bit_for_bit(tmp_path):
    example = runpy.run_path(str(ROOT / "examples/python/heat.py"))
    example["first"].astype(np.float32).tofile(tmp_path / "first")
    options = ["--size", "400x300", "--periodic", "x", "--steps", "1000"]
    files = ["--input", tmp_path / "first", "--output", tmp_path / "last"]
    run(os.environ["HEAT"], *options, *files)
    assert example["u"].get().tobytes() == (tmp_path / "last").read_bytes()
