"""A synthetic stand-in for B2's downloads: imperfect products of the twin ocean, and drifters in it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter

from driftnet.data.files import Files
from driftnet.data.source import Source, as_variables
from driftnet.data.store import cached
from driftnet.data.tensors import geostrophic_values
from driftnet.dynamics.sphere import METRES_PER_DEGREE
from driftnet.synthetic import layouts
from driftnet.synthetic.drifters import drifter_fixes
from driftnet.synthetic.regime import SPACING, Regime
from driftnet.synthetic.twin import twin_files
from driftnet.synthetic.weather import wind_driven

NODE_KM = SPACING * METRES_PER_DEGREE / 1e3
# GlobCurrent's Ekman model is fitted to drifters, and is off by this factor.
EKMAN_BIAS = 0.8


@dataclass(frozen=True)
class StandIn:
    drifters: int
    seed: int


@dataclass(frozen=True)
class Twin:
    regime: Regime
    e1: xr.Dataset
    e2: xr.Dataset
    how: StandIn

    def rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.how.seed, stream])


def stand_in_files(
    regime: Regime, how: StandIn, roles: Sequence[str], root: Path, depth: float | None
) -> dict[str, Files]:
    """Files for each role (a quantity, or `drifters`), to be read back by the readers of real files."""
    e1, e2 = twin_files(regime, root)

    def build(write: Callable[[Twin, Path], None], folder: Path) -> None:
        write(Twin(regime, e1.fields.compute(), e2.fields.compute(), how), folder)

    files = {}
    for role in roles:
        product, write = PRODUCTS[role]
        folder = cached(root, f"synthetic-{product}", {"twin": e1.made_by, **asdict(how)}, partial(build, write))
        files[role] = Files(folder, product=product, depth=depth, made_by=folder.name)
    return files


def observed(field: xr.DataArray, smoothing_km: float, error: float, rng: np.random.Generator) -> xr.DataArray:
    """A mapped observation: smoothed, with an error at twice that scale that lasts some days."""
    sigma = smoothing_km / NODE_KM
    noise = gaussian_filter(rng.standard_normal(field.shape, np.float32), (3, 2 * sigma, 2 * sigma), mode="wrap")
    return field.copy(data=gaussian_filter(field, (0, sigma, sigma), mode="nearest") + error * noise / noise.std())


def on_grid(fields: xr.Dataset, spacing: float) -> xr.Dataset:
    """On nodes `spacing` apart that enclose the twin's box, as a download with a margin would."""
    ends = {axis: fields[axis].to_numpy()[[0, -1]] / spacing for axis in ("lat", "lon")}
    for axis, (low, high) in ends.items():
        nodes = spacing * np.arange(np.floor(low), np.ceil(high) + 1)
        fields = fields.interp({axis: nodes}, kwargs={"fill_value": "extrapolate"})
    return fields.astype(np.float32)


def _altimetry(twin: Twin) -> xr.Dataset:
    return observed(twin.e1.ssh, 25, 0.01, twin.rng(1)).to_dataset()


def _glorys12(twin: Twin, folder: Path) -> None:
    layouts.write_by_month(layouts.glorys12(twin.e2), folder)


def _duacs(twin: Twin, folder: Path) -> None:
    noon = twin.e1.time.to_numpy()
    midnight = np.append(noon - layouts.HALF_DAY, noon[-1] + layouts.HALF_DAY)
    maps = _altimetry(twin).interp(time=midnight, kwargs={"fill_value": "extrapolate"})
    layouts.write_by_month(layouts.duacs(on_grid(maps, 1 / 8)), folder)


def _ostia(twin: Twin, folder: Path) -> None:
    maps = observed(twin.e1.sst, 12, 0.1, twin.rng(2)).to_dataset()
    layouts.write_by_month(layouts.ostia(on_grid(maps, 0.05)), folder)


def _era5(twin: Twin, folder: Path) -> None:
    first, last = twin.e2.time.to_numpy()[[0, -1]]
    times = np.arange(first, last + np.timedelta64(1, "s"), np.timedelta64(6, "h"))
    layouts.write_by_month(layouts.era5(on_grid(twin.e2[["wind_u", "wind_v"]], 1 / 4).interp(time=times)), folder)


def _globcurrent(twin: Twin, folder: Path) -> None:
    ssh = Source(_altimetry(twin), "ssh")
    geostrophic = geostrophic_values(ssh.data.ssh.to_numpy()[:, None], ssh.lattice)
    ekman = EKMAN_BIAS * wind_driven(twin.regime, np.stack([twin.e2.wind_u, twin.e2.wind_v])).swapaxes(0, 1)
    fields = xr.Dataset(as_variables("ssc", geostrophic + ekman) | as_variables("ekman", ekman), twin.e1.coords)
    layouts.write_by_month(layouts.globcurrent(on_grid(fields, 1 / 4)), folder)


def _gdp(twin: Twin, folder: Path) -> None:
    layouts.write_gdp(drifter_fixes(twin.e1, twin.how.drifters, twin.rng(3)), folder)


PRODUCTS: dict[str, tuple[str, Callable[[Twin, Path], None]]] = {
    "ssc": ("glorys12", _glorys12),
    "ssh": ("duacs", _duacs),
    "sst": ("ostia", _ostia),
    "wind": ("era5", _era5),
    "ekman": ("globcurrent", _globcurrent),
    "drifters": ("gdp", _gdp),
}
