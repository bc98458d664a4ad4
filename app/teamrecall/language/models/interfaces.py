"""What the rest of the server needs from a model, whichever runtime runs it."""

from collections.abc import Hashable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

QUERY_TOKENS = 128  # of a query; a longer one is reduced to its prose first
PAIR_TOKENS = 256  # of a query and a chunk together
TRY_AGAIN = 3  # the converter's exit status for a fault of the network or this machine, and not of the model
PROGRESS_MARK = "progress: "  # starts the converter's lines that the server shows


class Embedder(Hashable, Protocol):
    """Turns text into unit vectors. Vectors compare only under the same `signature`."""

    signature: str
    dimensions: int

    def query(self, text: str) -> Floats: ...

    def passages(self, texts: Sequence[str], *, bulk: bool = False) -> Floats:
        """One row a text. `bulk` work gives way to requests."""
        ...


class Reranker(Protocol):
    def logits(self, query: str, passages: Sequence[str]) -> Floats:
        """How well each passage answers the query; above 0 is more likely than not."""
        ...
