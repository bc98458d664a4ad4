"""The vectors in memory. A binary-quantised search picks about RESCORED chunks, which are rescored by cosine."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from teamrecall.index.engine.arrays import Arrays, Ints, Mask, with_room
from teamrecall.language.models.interfaces import Floats

RESCORED = 1500
_BLOCK = 4096
_CACHED_WORDS, _CACHED_ROWS = 32_768, 192  # blocks that stay in the processor's cache
_COUNTS_IN_A_BYTE = 3  # of up to 64 each
_FAR = 8200  # more bits than any vector has


def _closest(distance: Ints) -> Ints:
    """About RESCORED positions. A sample gives their distance nearly, and counting makes sure."""
    step = len(distance) // 10_000 + 1
    reach = min(int(np.bincount(distance[::step]).cumsum().searchsorted(RESCORED / step)), _FAR - 1)
    while len(found := np.flatnonzero(distance <= reach)) < RESCORED * 0.9 and reach < _FAR - 1:
        reach += 1
    if len(found) > RESCORED * 4:  # thousands tie
        return found[np.argpartition(distance[found], RESCORED * 4)[: RESCORED * 4]]
    return found


class Nearest:
    def __init__(self, dimensions: int) -> None:
        self._rows = np.zeros((0, dimensions), np.int8)
        self._scale = np.zeros(0, np.float32)  # makes a row a unit vector; 0 where a chunk has none
        self._bits = [np.zeros(0, np.uint64) for _ in range(-(-dimensions // 64))]
        self._centre = np.zeros(dimensions, np.float32)
        self._held = self._held_when_centred = 0

    def as_arrays(self) -> Arrays:
        return {
            "rows": self._rows,
            "scale": self._scale,
            "bits": np.stack(self._bits),
            "centre": self._centre,
            "held": np.array([self._held, self._held_when_centred]),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Nearest":
        nearest = cls(len(arrays["centre"]))
        nearest._rows, nearest._scale, nearest._centre = arrays["rows"], arrays["scale"], arrays["centre"]
        nearest._bits = list(arrays["bits"])
        nearest._held, nearest._held_when_centred = arrays["held"].tolist()
        return nearest

    def reserve(self, chunks: int) -> None:
        self._rows, self._scale = with_room(self._rows, chunks), with_room(self._scale, chunks)
        self._bits = [with_room(column, chunks) for column in self._bits]

    def has(self, chunk: int) -> bool:
        return bool(self._scale[chunk])

    def put(self, chunks: Ints, rows: NDArray[np.int8]) -> None:
        self._held += int(np.count_nonzero(self._scale[chunks] == 0))
        self._rows[chunks] = rows
        exact = rows.astype(np.float32)
        self._scale[chunks] = 1 / np.maximum(np.sqrt(np.einsum("ij,ij->i", exact, exact)), 1)
        if self._held_when_centred:
            self._set_bits(chunks)

    def settle(self) -> None:
        """Centres the bits anew whenever the vectors have doubled: around zero, most signs would be alike."""
        if self._held > 2 * self._held_when_centred:
            chunks = np.flatnonzero(self._scale)
            self._centre = self.vectors(chunks[:: len(chunks) // _BLOCK + 1]).mean(axis=0)
            self._held_when_centred = self._held
            for start in range(0, len(chunks), _BLOCK):
                self._set_bits(chunks[start : start + _BLOCK])

    def vectors(self, chunks: Ints) -> Floats:
        return np.asarray(self._rows[chunks] * self._scale[chunks, np.newaxis])

    def cosines(self, chunks: Ints, vector: Floats) -> Floats:
        """NaN for a chunk that has no vector yet."""
        scale, products = self._scale[chunks], np.empty(len(chunks), np.float32)
        for start in range(0, len(chunks), _CACHED_ROWS):
            rows = self._rows.take(chunks[start : start + _CACHED_ROWS], axis=0)
            np.vecdot(rows.astype(np.float32), vector, out=products[start : start + _CACHED_ROWS])
        return np.where(scale > 0, products * scale, np.float32("nan"))

    def around(self, vector: Floats, allowed: Mask) -> tuple[Ints, Floats]:
        """Allowed chunks that include the nearest ones, with their cosines."""
        size = len(allowed)
        allowed = allowed & (self._scale[:size] > 0)
        if np.count_nonzero(allowed) < max(size // 4, RESCORED):
            return self.among(vector, np.flatnonzero(allowed))
        distance = self._distances(vector, [column[:size] for column in self._bits])
        distance += ~allowed * np.uint16(_FAR)  # many times faster than assigning through the mask
        chunks = _closest(distance)
        return chunks, self.cosines(chunks, vector)

    def among(self, vector: Floats, chunks: Ints) -> tuple[Ints, Floats]:
        """The same, for a small part of the store."""
        chunks = chunks[self._scale[chunks] > 0]
        if len(chunks) > RESCORED:
            chunks = chunks[_closest(self._distances(vector, [column.take(chunks) for column in self._bits]))]
        return chunks, self.cosines(chunks, vector)

    def _distances(self, vector: Floats, columns: list[NDArray[np.uint64]]) -> Ints:
        distance, words = np.zeros(len(columns[0]), np.uint16), self._signs(vector[np.newaxis])[0]
        for start in range(0, len(distance), _CACHED_WORDS):
            block = slice(start, start + _CACHED_WORDS)
            counts = [np.bitwise_count(column[block] ^ word) for column, word in zip(columns, words, strict=True)]
            for first in range(0, len(counts), _COUNTS_IN_A_BYTE):  # widening is slower than adding
                distance[block] += reduce(np.add, counts[first : first + _COUNTS_IN_A_BYTE])
        return distance

    def _signs(self, vectors: Floats) -> NDArray[np.uint64]:
        packed = np.zeros((len(vectors), len(self._bits) * 8), np.uint8)
        signs = np.packbits(vectors > self._centre, axis=1)
        packed[:, : signs.shape[1]] = signs
        return packed.view(np.uint64)

    def _set_bits(self, chunks: Ints) -> None:
        for column, words in zip(self._bits, self._signs(self.vectors(chunks)).T, strict=True):
            column[chunks] = words
