"""Saying what is wrong with a file that is not whole NetCDF."""

import math
from pathlib import Path

import netCDF4
import numpy as np

from driftnet.errors import InputError

_OTHER_FORMATS = {
    b"PK": "it is a zip archive, whatever its name says. Unpack it and open the files inside.",
    b"\x1f\x8b": "it is compressed with gzip. Unpack it first.",
    b"BZh": "it is compressed with bzip2. Unpack it first.",
    b"<": "it is a web page, not NetCDF: the download probably failed at a login. Download it again.",
    b"version https://git-lfs": "it is a Git LFS pointer, not the data. Run `git lfs pull`.",
}


def why_unreadable(path: Path, error: Exception) -> str:
    """The cause and the remedy, for a file that the NetCDF library refused with `error`."""
    try:
        with path.open("rb") as file:
            start = file.read(64).lstrip()
    except OSError as failure:
        return f"it cannot be read ({failure.strerror}). Check the path and its permissions."
    if not start:
        return "the file is empty. Download it again, or remove it."
    for magic, cause in _OTHER_FORMATS.items():
        if start.startswith(magic):
            return cause
    if start.startswith((b"CDF", b"\x89HDF")):
        detail = getattr(error, "strerror", None) or error
        return f"the file is truncated, damaged or still being written ({detail}). Download it again."
    return "it is not a NetCDF or GRIB file, or a Zarr store. Gridded fields must be one of those."


def check_length(path: Path, file: netCDF4.Dataset) -> None:
    """Refuse a cut-off NetCDF-3 file, whose missing end the library would read as zeros: as calm water."""
    if not file.data_model.startswith("NETCDF3"):
        return
    # The header is names, counts, 4-byte tags and offsets. Padding of values is left out: a lower bound.
    count = 8 if file.data_model == "NETCDF3_64BIT_DATA" else 4
    offset = 4 if file.data_model == "NETCDF3_CLASSIC" else 8
    needed = 12 + 3 * count + _attribute_bytes(file, count)
    needed += sum(_padded(len(name)) + 2 * count for name in file.dimensions)
    for name, variable in file.variables.items():
        needed += _padded(len(name)) + (3 + variable.ndim) * count + 4 + offset
        needed += _attribute_bytes(variable, count) + math.prod(variable.shape) * variable.dtype.itemsize
    found = path.stat().st_size
    if found < needed:
        raise InputError(
            f"{path}: the file is truncated: it has {found:,} bytes and its header promises {needed:,}. "
            "Download it again."
        )


def _attribute_bytes(owner: netCDF4.Dataset | netCDF4.Variable, count: int) -> int:
    total = 4 + count
    for name, value in owner.__dict__.items():
        length = len(value) if isinstance(value, str | bytes) else np.asarray(value).nbytes
        total += _padded(len(name)) + 4 + 2 * count + _padded(length)
    return total


def _padded(length: int) -> int:
    return -(-length // 4) * 4
