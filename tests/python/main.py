"""Runs pytest in this folder, or ends with status 77, a skip, if this Python lacks a module."""

import os
import signal
import sys
from importlib.util import find_spec

needed = ["cffi", "numpy", "pytest"]
needed += [
    m for file, m in [("ranks.py", "mpi4py"), ("test_pyopencl.py", "pyopencl")] if file in sys.argv
]
missing = [module for module in needed if find_spec(module) is None]
if missing:
    print(f"skipped: {sys.executable} lacks {', '.join(missing)}")
    sys.exit(77)

import pytest  # noqa: E402

# A shell's background job starts with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.chdir(os.path.dirname(os.path.abspath(__file__)))
options = ["-q", "-rs", "-p", "no:cacheprovider"]
options += ["-W", "error::pytest.PytestUnraisableExceptionWarning"]
sys.exit(pytest.main([*options, *sys.argv[1:]]))
