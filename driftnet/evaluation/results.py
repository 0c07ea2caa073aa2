"""What a run leaves behind: `metrics.json`, and the test tracks that tables and figures are made from."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from driftnet import __version__
from driftnet.dynamics.coast import Status
from driftnet.errors import InputError
from driftnet.evaluation.baselines import Predicted
from driftnet.evaluation.metrics import summary
from driftnet.io.atomic import atomic_write

RESULTS_FORMAT = 1
CONFIG = "config.yaml"
RESUME = "resume"
METRICS = "metrics.json"
TRACKS = "test_tracks.nc"
SNAPSHOT = "snapshot.nc"
TAYLOR = "taylor.csv"
BY_LEAD = "ensembles.csv"
COEFFICIENTS = "coefficients.csv"
TRUTH = "truth"
ENERGY = "energy_score_km"


@dataclass(frozen=True)
class Results:
    run: Mapping[str, Any]
    """What was run: `experiment`, `model`, `inputs`, `region`, `data`, `synthetic`, `split`, `seed`, `test_set`."""
    test: Mapping[str, Mapping[str, float]]
    """Scores of `model` and of each baseline."""

    def as_json(self) -> dict[str, Any]:
        content = {"driftnet_format": RESULTS_FORMAT, "driftnet_version": __version__, **vars(self)}
        return json.loads(json.dumps(content, default=float))

    def write(self, folder: Path) -> None:
        with atomic_write(folder / METRICS) as draft:
            draft.write_text(json.dumps(self.as_json(), indent=2) + "\n", encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Results":
        try:
            content = json.loads((folder / METRICS).read_bytes())
            if content["driftnet_format"] == RESULTS_FORMAT:
                return cls(content["run"], content["test"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder / METRICS} is damaged, or not from driftnet. Run it again.") from error
        raise InputError(f"{folder / METRICS} was written by a later driftnet. Upgrade to open it.")

    @property
    def caption(self) -> str:
        data = f"{self.run['data']}, synthetic" if self.run["synthetic"] else self.run["data"]
        skill = f"; {self.run['skill']} skill" if "skill" in self.run else ""
        return f"{data}; region {self.run['region']}; split {self.run['split']}{skill}"


def gather_tracks(everyone: Mapping[str, Predicted], starts: np.ndarray, ids: np.ndarray, every: float) -> xr.Dataset:
    """`position` on (simulator, trajectory, obs, axis), the first simulator being the truth."""
    return xr.Dataset(
        {
            "position": (("simulator", "trajectory", "obs", "axis"), [p.positions for p in everyone.values()]),
            "status": (("simulator", "trajectory"), [p.status for p in everyone.values()]),
            "start": ("trajectory", starts),
            "id": ("trajectory", ids.astype(object)),
        },
        coords={
            "simulator": list(everyone),
            "axis": ["lon", "lat"],
            "lead_hours": ("obs", np.arange(everyone[TRUTH].positions.shape[1]) * every / 3600),
        },
    )


def with_energy_scores(tracks: xr.Dataset, ensembles: Mapping[str, pd.DataFrame]) -> xr.Dataset:
    """Each track's at the last lead time, from each simulator's `Forecaster.scores`. NaN where there is no ensemble."""
    last = {name: scores[ENERGY][scores.lead_hours == scores.lead_hours.max()] for name, scores in ensembles.items()}
    rows = pd.MultiIndex.from_arrays([tracks.id.to_numpy(), tracks.start.to_numpy()])
    table = pd.DataFrame(last).reindex(index=rows, columns=tracks.simulator.to_numpy())
    return tracks.assign({ENERGY: (("simulator", "trajectory"), table.to_numpy(float).T)})


def score_tracks(tracks: xr.Dataset, run: Mapping[str, Any]) -> Results:
    truth = tracks.position.sel(simulator=TRUTH).to_numpy()
    digest = hashlib.sha256(truth.round(6).tobytes() + tracks.start.to_numpy().astype("datetime64[s]").tobytes())

    def stopped(name: str) -> dict[str, int]:
        status = tracks.status.sel(simulator=name)
        return {fate.name.lower(): int((status == fate).sum()) for fate in Status if fate != Status.AFLOAT}

    names = tracks.simulator.to_numpy().tolist()[1:]
    test = {name: summary(truth, tracks.position.sel(simulator=name).to_numpy()) | stopped(name) for name in names}
    return Results({**run, "test_set": digest.hexdigest()[:12], "truth_stopped": stopped(TRUTH)}, test)


def read_tracks(folder: Path) -> xr.Dataset:
    try:
        return xr.load_dataset(folder / TRACKS)
    except (OSError, ValueError) as error:
        raise InputError(f"{folder / TRACKS} is missing or damaged. Run it again, or leave that run out.") from error


def write_tracks(tracks: xr.Dataset, results: Results, folder: Path) -> None:
    with atomic_write(folder / TRACKS) as draft:
        tracks.assign_attrs(source=results.caption).to_netcdf(draft)
