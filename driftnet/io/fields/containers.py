"""One view of a NetCDF file, a Zarr store or a Dataset: headers at once, values on request.

NetCDF goes straight through netCDF4, which opens a file several times quicker than xarray does.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr
from xarray.backends.netCDF4_ import NETCDF4_PYTHON_LOCK

from driftnet.errors import InputError
from driftnet.io.fields.chunks import Key, read_in_chunks
from driftnet.io.fields.damage import check_length, why_unreadable
from driftnet.io.memo import remembered

# No position, time or field is this large, and most fill values for floats are larger.
HUGE = 1e19
HEADER_BYTES = 2000


@dataclass(frozen=True, slots=True)
class VariableHeader:
    """A variable without its values. Attribute names are in lower case."""

    name: str
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: np.dtype
    attrs: Mapping[str, Any]
    chunks: tuple[int, ...] | None = None
    """The shape of those in which it is compressed, in a file or a store."""

    def text(self, attribute: str) -> str:
        return str(self.attrs.get(attribute, "")).strip()

    def size(self, dim: str) -> int:
        return self.shape[self.dims.index(dim)]


class Container(ABC):
    """Named arrays with attributes. `label` names the container in messages."""

    label: str
    _headers: dict[str, VariableHeader] | None = None

    @property
    @abstractmethod
    def attrs(self) -> Mapping[str, Any]: ...

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def _header(self, name: str) -> VariableHeader: ...

    @abstractmethod
    def stored(self, name: str, key: Key = ()) -> np.ndarray:
        """Values as they are stored."""

    @property
    def headers(self) -> dict[str, VariableHeader]:
        # In Python 3.11 a cached_property would hold a lock of the whole class while it waits for the file's.
        if self._headers is None:
            self._headers = {name: self._header(name) for name in self.names}
        return self._headers

    def header(self, name: str) -> VariableHeader:
        """One header, without the cost of reading all the others."""
        return self._header(name) if self._headers is None else self._headers[name]

    def values(self, name: str, key: Key = ()) -> np.ndarray:
        """A fresh array of unpacked floats, with NaN for what is missing."""
        header = self.header(name)
        if len(key) < 2 or (chunks := header.chunks) is None:
            return unpack(self.stored(name, key), header.attrs)
        read = partial(self.stored, name)
        stored = read_in_chunks(read, key, header.shape, chunks, header.dtype, (self.label, name), self.wait_for_turn)
        return unpack(stored, header.attrs)

    def wait_for_turn(self) -> object:
        """Return once no other thread keeps this one from reading."""
        return None


class NetCDF(Container):
    """It opens its file only for what a run has not kept, since that takes longer than copying a chunk."""

    def __init__(self, path: str, closing: ExitStack) -> None:
        self.label, self._closing = path, closing
        self._attrs: Mapping[str, Any] | None = None

    @cached_property
    def _file(self) -> netCDF4.Dataset:
        # The NetCDF library is not thread-safe, and xarray may be writing with it in another thread.
        self._closing.enter_context(NETCDF4_PYTHON_LOCK)
        try:
            file = self._closing.enter_context(netCDF4.Dataset(self.label))
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(f"{self.label}: {why_unreadable(Path(self.label), error)}") from error
        file.set_auto_maskandscale(False)
        return file

    @property
    def attrs(self) -> Mapping[str, Any]:
        if self._attrs is None:
            self._attrs = _tidy(self._file.__dict__)
        return self._attrs

    @property
    def names(self) -> list[str]:
        return list(self._file.variables)

    def wait_for_turn(self) -> object:
        return self._file

    def check_length(self) -> None:
        check_length(Path(self.label), self._file)

    def _header(self, name: str) -> VariableHeader:
        return remembered((self.label, name, "header"), partial(self._read_header, name), HEADER_BYTES)

    def _read_header(self, name: str) -> VariableHeader:
        variable = self._file.variables[name]
        dtype = variable.dtype if isinstance(variable.dtype, np.dtype) else np.dtype(object)
        chunks = tuple(map(int, variable.chunking())) if any((variable.filters() or {}).values()) else None
        return VariableHeader(name, variable.dimensions, variable.shape, dtype, _tidy(variable.__dict__), chunks)

    def stored(self, name: str, key: Key = ()) -> np.ndarray:
        try:
            return np.asarray(self._file.variables[name][key or ...])
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"{self.label}: the values of {name!r} are damaged ({error}). Download the file again."
            ) from error


class DatasetContainer(Container):
    """A Dataset, decoded or not, in memory or not."""

    # xarray moves these from the attributes to the encoding.
    _REFERENCES = ("bounds", "coordinates", "grid_mapping", "_FillValue", "scale_factor")

    def __init__(self, label: str, dataset: xr.Dataset) -> None:
        self.label, self.dataset = label, dataset

    @cached_property
    def attrs(self) -> Mapping[str, Any]:
        return _tidy(self.dataset.attrs)

    @property
    def names(self) -> list[str]:
        return [name for name in self.dataset.variables if isinstance(name, str)]

    def _header(self, name: str) -> VariableHeader:
        variable = self.dataset.variables[name]
        moved = {key: variable.encoding[key] for key in self._REFERENCES if key in variable.encoding}
        attrs = _tidy(moved | variable.attrs)
        # Values that xarray has unpacked must not be unpacked again, nor held to their packed range.
        for key in ("_FillValue", "scale_factor"):
            if key in moved and key not in variable.attrs:
                for stale in (key.lower(), "valid_min", "valid_max", "valid_range"):
                    attrs.pop(stale, None)
        dtype = variable.dtype if isinstance(variable.dtype, np.dtype) else np.dtype(object)
        return VariableHeader(name, tuple(map(str, variable.dims)), variable.shape, dtype, attrs)

    def stored(self, name: str, key: Key = ()) -> np.ndarray:
        try:
            return np.asarray(self.dataset.variables[name][key or ...].values)
        except InputError:
            raise
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(
                f"{self.label}: the values of {name!r} cannot be read ({error}). Download it again."
            ) from error


class ZarrStore(DatasetContainer):
    def _header(self, name: str) -> VariableHeader:
        return replace(super()._header(name), chunks=self.dataset.variables[name].encoding.get("chunks"))


Origin = str | Container
View = Callable[[Container], Container]
"""Shows a file of an unusual layout as one of maps that stay in place."""


@contextmanager
def opened(origin: Origin, verify: bool = False) -> Iterator[Container]:
    """The container at `origin`. No file stays open after the block. `verify` looks for a cut-off file."""
    if isinstance(origin, Container):
        yield origin
    elif Path(origin).is_dir():
        yield open_store(origin)
    else:
        with ExitStack() as closing:
            container = NetCDF(origin, closing)
            if verify:
                container.check_length()
            yield container


def open_store(path: str) -> DatasetContainer:
    try:
        store = xr.open_zarr(path, chunks=None, decode_times=False, consolidated=False)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: this Zarr store cannot be opened ({error}). Write or download it again.") from error
    return ZarrStore(path, store)


def unpack(stored: np.ndarray, attrs: Mapping[str, Any]) -> np.ndarray:
    """Apply CF packing and missing values. The result is float32 where that loses nothing, and else float64."""
    missing = _missing(stored, attrs)
    if stored.dtype.kind == "i" and str(attrs.get("_unsigned")).lower() == "true":
        stored = stored.astype(f"u{stored.dtype.itemsize}")
    scale, offset = _numbers(attrs.get("scale_factor", 1))[0], _numbers(attrs.get("add_offset", 0))[0]
    is_packed_map = stored.dtype.itemsize <= 2 and stored.ndim >= 3 and not offset
    values = np.empty(stored.shape, np.float32 if stored.dtype.char in "ef" or is_packed_map else np.float64)
    with np.errstate(over="ignore"):
        np.multiply(stored, scale, out=values)
    np.copyto(values, np.nan, where=missing)
    if offset:
        values += offset
    return values


def _missing(stored: np.ndarray, attrs: Mapping[str, Any]) -> np.ndarray:
    floats = stored.dtype.kind == "f"
    missing = np.asarray(np.abs(stored) > HUGE) if floats else np.zeros(stored.shape, bool)
    marks = [mark for key in ("_fillvalue", "missing_value") for mark in _numbers(attrs.get(key, ()))]
    for mark in marks:
        if abs(mark) <= HUGE:
            missing |= stored == (stored.dtype.type(mark) if floats else mark)
    if marks:
        return missing
    if stored.dtype.kind == "i" and stored.dtype.itemsize > 1:
        missing |= stored == netCDF4.default_fillvals[stored.dtype.str[1:]]
    # Valid ranges go stale when files are joined, so they count only on maps with no other mark of land.
    limits = attrs.get("valid_range", (attrs.get("valid_min"), attrs.get("valid_max")))
    if stored.ndim >= 3 and np.size(limits) == 2:
        for limit, beyond in zip(limits, (np.less, np.greater), strict=True):
            in_stored_units = "scale_factor" not in attrs or np.asarray(limit).dtype.kind == stored.dtype.kind
            if limit is not None and in_stored_units and _numbers(limit):
                missing |= beyond(stored, _numbers(limit)[0])
    return missing


def _numbers(attribute: Any) -> list[float]:
    try:
        return [float(number) for number in np.ravel(attribute)]
    except (TypeError, ValueError):
        return []


def _tidy(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    tidy = {str(key).strip().lower(): value for key, value in attrs.items()}
    if "unit" in tidy:
        tidy.setdefault("units", tidy["unit"])
    return tidy
