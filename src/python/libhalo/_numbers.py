"""Converts values on their way into a field, a fill or a kernel."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray


def converted(
    values: ArrayLike, dtype: np.dtype[Any], order: Literal["C", "K"] = "C"
) -> NDArray[Any]:
    """The values as an array of that type and order. Floats may be rounded; no more is lost."""
    if np.ma.is_masked(values):  # type: ignore[no-untyped-call]
        raise ValueError("some values are masked; choose numbers for them with `filled`")
    given = np.asarray(values)
    if given.dtype == dtype:
        return np.asarray(given, order=order)
    kinds = given.dtype.kind + dtype.kind
    if given.dtype.names and dtype.names and len(given.dtype.names) == len(dtype.names):
        records = np.zeros(given.shape, dtype)
        for source, target in zip(given.dtype.names, dtype.names, strict=True):
            records[target] = converted(given[source], dtype[target].base)
        return records
    to_bools = kinds in ("ib", "ub")
    if not (to_bools or set(kinds) <= set("iufc")):
        return given.astype(dtype, order=order, casting="safe")
    with np.errstate(all="ignore"):
        result = given.astype(
            dtype, order=order, casting="unsafe" if to_bools or kinds == "iu" else "same_kind"
        )
        lost = _lost(given, result)
    if lost.any():
        raise OverflowError(f"{given[lost].flat[0]} does not fit {dtype}")
    return result


def _lost(given: NDArray[Any], result: NDArray[Any]) -> NDArray[np.bool_]:
    lost = np.isinf(result)
    if given.dtype.kind in "iu":
        # The way back restores an integer that has only changed its sign, as -1 does in a uint64.
        lost |= (result.real.astype(given.dtype) != given) | ((result.real < 0) != (given < 0))
    elif lost.any():
        lost &= np.isfinite(given)
    return np.asarray(lost)


def element(value: ArrayLike, dtype: np.dtype[Any]) -> NDArray[Any]:
    """One value, converted likewise. It is a copy."""
    if np.ndim(value) != 0:
        raise ValueError(f"expected one value of {dtype}, not an array of shape {np.shape(value)}")
    return converted(value, dtype).copy()


def scalar_type(dtype: np.dtype[Any]) -> np.dtype[Any] | None:
    """The one type of number that a dtype is made of, if any: complex64 has float32."""
    if dtype.names:
        members = {scalar_type(dtype[name].base) for name in dtype.names}
        return members.pop() if len(members) == 1 else None
    if dtype.kind == "c":
        return np.dtype(f"f{dtype.itemsize // 2}")
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    return dtype if dtype.kind in "iuf" else None


_INTEGER_NAMES = {1: "char", 2: "short", 4: "int", 8: "long"}
_FLOAT_NAMES = {2: "half", 4: "float", 8: "double"}


def opencl_type(dtype: np.dtype[Any]) -> str | None:
    """What OpenCL C calls a dtype, if it is a scalar or can be a vector: complex64 is float2."""
    scalar = scalar_type(dtype)
    if scalar is None:
        return None
    name = (_FLOAT_NAMES if scalar.kind == "f" else _INTEGER_NAMES).get(scalar.itemsize)
    lanes = dtype.itemsize // scalar.itemsize
    if name is None or lanes not in (1, 2, 4, 8, 16):
        return None
    return f"{'u' * (scalar.kind == 'u')}{name}{lanes if lanes > 1 else ''}"


def is_vector(record: np.dtype[Any]) -> bool:
    """Whether OpenCL C has a type for it, whose `.x` and so on mean no other of its members."""
    members = record.fields
    scalar = scalar_type(record)
    if members is None or scalar is None or opencl_type(record) is None:
        return False
    return all(
        members[name][1] == lane * scalar.itemsize
        for lane, name in enumerate("xyzw")
        if name in members
    )
