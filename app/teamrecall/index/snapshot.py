"""The catalog's arrays as files. A start maps them instead of reading index.db, and workers share their pages.

index.db names the snapshot that belongs to it, so one that is left from another index is never used.
"""

import os
import secrets
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np

from teamrecall.index.engine.arrays import Arrays
from teamrecall.index.engine.catalog import Catalog

META_KEY = "snapshot 1"  # raise the number when the arrays change


def write(folder: Path, catalog: Catalog) -> str:
    """Returns its name. It is not on disk until `flush`."""
    name = secrets.token_hex(8)
    (folder / name).mkdir(parents=True)
    for group, arrays in catalog.as_arrays().items():
        for key, array in arrays.items():
            np.save(folder / name / f"{group}.{key}.npy", array)
    return name


def flush(folder: Path, name: str) -> None:
    for file in (folder / name).iterdir():
        with file.open("rb+") as written:
            os.fsync(written.fileno())


def read(folder: Path, name: str) -> Catalog:
    """An empty catalog where the snapshot is missing or damaged. Changes to its arrays stay in this process."""
    groups: dict[str, Arrays] = defaultdict(dict)
    try:
        for file in (folder / name).glob("*.npy"):
            group, key = file.stem.split(".")
            groups[group][key] = np.asarray(np.load(file, mmap_mode="c"))
        return Catalog.from_arrays(groups)
    except (OSError, ValueError, KeyError, EOFError):
        return Catalog()


def remove(folder: Path, but_not: str = "") -> None:
    for each in folder.glob("*"):
        if each.name != but_not:
            shutil.rmtree(each, ignore_errors=True)
