"""Array types, and arrays that are indexed by row id and grow with their table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[Any]
Mask = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]


def with_room(array: NDArray[Any], rows: int) -> NDArray[Any]:
    """The array, or a longer copy filled up with zeros."""
    if len(array) >= rows:
        return array
    longer = np.zeros((rows + rows // 16 + 64, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def largest(values: NDArray[Any], count: int) -> Ints:
    """The positions of the largest values, in no order."""
    return np.argpartition(values, -count)[-count:] if len(values) > count else np.arange(len(values))


def numbers_in(listing: str | None, kind: Any = np.intp) -> Ints:
    """From SQLite's group_concat, which NumPy reads many times faster than rows."""
    return np.fromstring(listing or "", kind, sep=",")
