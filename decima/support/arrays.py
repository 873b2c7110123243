"""Reads and writes .npz files: never with pickle, and with the same bytes for the same arrays."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from decima.support.files import write_atomically
from spark_env.support.errors import InputError

_MAX_UNPACKED_BYTES = 4 * 2**30


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in arrays.items():
            # An explicit entry has a fixed date.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)
    write_atomically(path, content.getvalue())


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED_BYTES:
                    raise ValueError("it unpacks to more than 4 GB")
                return {
                    name.removesuffix(".npy"): npy.read_array(archive.open(name))
                    for name in archive.namelist()
                }
        except Exception as error:  # A damaged archive can raise nearly anything.
            raise InputError(f"not an .npz file of plain arrays, or cut short ({error})") from None
