"""Cached Zarr stores, keyed on all that made them."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import xarray as xr
import zarr
from filelock import FileLock

from driftnet.errors import InputError
from driftnet.io.atomic import written_whole
from driftnet.io.sources import is_zarr
from driftnet.progress import note

STORE_FORMAT = 1
# Raise this whenever the same recipe starts to give other values, so that no stale store is reused.
RECIPE_REVISION = 1
FIELD_CHUNKS = {"time": 8, "lat": 192, "lon": 192}


def fingerprint(recipe: Any) -> str:
    return hashlib.sha256(json.dumps(recipe, sort_keys=True, default=str).encode()).hexdigest()[:12]


def identify_files(files: Iterable[Path]) -> str:
    """A fingerprint that changes when any of the files, or any part of a Zarr store, is replaced."""
    parts = (part for file in files for part in (sorted(file.rglob("*")) if is_zarr(file) else [file]))
    return fingerprint([(part, part.stat().st_size, part.stat().st_mtime_ns) for part in parts])


def cached(root: Path, name: str, recipe: Mapping[str, Any], build: Callable[[Path], None]) -> Path:
    """The file or folder for `recipe`, which `build` writes if need be. Parallel jobs build it once."""
    stem, dot, suffix = name.partition(".")
    path = root / "prepared" / f"{stem}-{fingerprint([RECIPE_REVISION, recipe])}{dot}{suffix}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            if not path.exists():
                note(f"Preparing {path}")
                for killed in path.parent.glob(f".{path.name}.*.partial"):
                    shutil.rmtree(killed)
                with written_whole(path) as draft:
                    build(draft)
                return path
    note(f"Reusing {path}")
    return path


def cached_store(root: Path, name: str, recipe: Mapping[str, Any], build: Callable[[Path], None]) -> Path:
    def build_marked(store: Path) -> None:
        attributes = {"driftnet_format": STORE_FORMAT, "recipe": json.dumps(recipe, default=str)}
        zarr.create_group(store, attributes=attributes)
        build(store)

    return cached(root, f"{name}.zarr", recipe, build_marked)


def write_group(store: Path, group: str, data: xr.Dataset) -> None:
    """Lazy data is written chunk by chunk."""
    data = data.chunk(FIELD_CHUNKS) if set(data.dims) == set(FIELD_CHUNKS) else data
    data.drop_encoding().to_zarr(store, group=group, mode="w-", consolidated=False)


def open_group(store: Path, group: str) -> xr.Dataset:
    version = zarr.open_group(store, mode="r").attrs.get("driftnet_format")
    if version != STORE_FORMAT:
        raise InputError(f"{store} has format {version}; this driftnet reads {STORE_FORMAT}. Upgrade driftnet.")
    return xr.open_zarr(store, group=group, consolidated=False, chunks=None)
