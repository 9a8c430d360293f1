"""What indexing a field gives."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray


def _on_a_copy(update: Callable[[Any, Any], Any]) -> Any:
    """`u[:2] += 1` updates what `u[:2]` gave, and then assigns the result to the field."""

    def method(values: HostCopy, other: object) -> Any:
        return update(np.asarray(values) if values.flags.writeable else np.array(values), other)

    return method


class HostCopy(np.ndarray[Any, np.dtype[Any]]):
    """Some of a field's values. It is read-only, since a write would not reach the field."""

    def _require_writable(self) -> None:
        if not self.flags.writeable:
            raise ValueError(
                "this is a copy of a field's values, so a write to it would be lost: assign to "
                "the field with one index, as in `u[3, 5] = 1`, or take a `.copy()` to change"
            )

    def __setitem__(self, index: Any, values: Any) -> None:
        self._require_writable()
        np.asarray(self)[index] = values

    def fill(self, value: Any) -> None:
        self._require_writable()
        super().fill(value)

    __iadd__ = _on_a_copy(operator.iadd)
    __isub__ = _on_a_copy(operator.isub)
    __imul__ = _on_a_copy(operator.imul)
    __itruediv__ = _on_a_copy(operator.itruediv)
    __ifloordiv__ = _on_a_copy(operator.ifloordiv)
    __imod__ = _on_a_copy(operator.imod)
    __ipow__ = _on_a_copy(operator.ipow)
    __iand__ = _on_a_copy(operator.iand)
    __ior__ = _on_a_copy(operator.ior)
    __ixor__ = _on_a_copy(operator.ixor)
    __ilshift__ = _on_a_copy(operator.ilshift)
    __irshift__ = _on_a_copy(operator.irshift)

    def __array_wrap__(self, result: NDArray[Any], *_how: object) -> Any:
        """Arithmetic gives plain arrays and scalars."""
        return np.asarray(result) if result.ndim > 0 else result[()]

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A pickle holds a plain array, and so loads without libhalo."""
        return np.asarray(self).__reduce__()

    def __repr__(self) -> str:
        return repr(np.asarray(self))
