"""A forecast as files, chosen by their extension."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from driftnet.errors import InputError
from driftnet.forecast.outputs.content import Forecast
from driftnet.io.atomic import refuse_overwrite, written_whole

# Each writer is imported only when it is asked for.
WRITERS = {
    ".nc": "tables.write_netcdf",
    ".zarr": "tables.write_zarr",
    ".csv": "tables.write_csv",
    ".geojson": "geojson.write_geojson",
    ".png": "picture.write_png",
    ".html": "viewer.write_html",
}


def check_outputs(paths: Sequence[Path], overwrite: bool) -> None:
    for path in paths:
        if path.suffix.lower() not in WRITERS:
            raise InputError(f"--out {path}: the extension chooses the format. Use {', '.join(WRITERS)}.")
        refuse_overwrite(path, overwrite)


def write_output(forecast: Forecast, path: Path) -> None:
    module, function = WRITERS[path.suffix.lower()].split(".")
    with written_whole(path) as draft:
        getattr(import_module(f"{__name__}.{module}"), function)(forecast, draft)
