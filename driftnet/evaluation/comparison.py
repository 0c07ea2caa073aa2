"""Many runs side by side: a row for each input combination and baseline, in each region."""

import glob
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from driftnet.data.times import as_timedelta
from driftnet.errors import InputError
from driftnet.evaluation.informed import INFORMED, PERSISTENCE
from driftnet.evaluation.intervals import clusters_of, relative_change
from driftnet.evaluation.metrics import autocorrelation_errors, track_scores
from driftnet.evaluation.results import CONFIG, ENERGY, METRICS, TRUTH, Results, read_tracks
from driftnet.models.base import quantity_of

PAIRED = ("separation_km", "liu_index")
UNPAIRED = ("autocorrelation_error_u", "autocorrelation_error_v")
# These are fitted on a run's own inputs, and so differ from run to run.
OWN_INPUTS = ("linear", "linear_complex", "scale_blend", "tracer_transport")
# Every table shows these, but only a model that sees currents is on equal terms with them.
NEED_CURRENTS = ("advection", "shrunk", "leeway", "leeway_fitted")


@dataclass(frozen=True)
class Row:
    """One simulator on one test set, in as many runs as it has seeds."""

    name: str
    simulator: str
    runs: Sequence[tuple[Path, Results]]

    @property
    def about(self) -> Mapping[str, Any]:
        return self.runs[0][1].run

    def scores(self) -> pd.DataFrame:
        """The autocorrelation errors come from the tracks, since driftnet 0.1.0 stored them about each track's mean."""
        return pd.DataFrame(
            {**results.test[self.simulator], **autocorrelation_errors(*self.positions(seed).position.to_numpy())}
            for seed, (_, results) in enumerate(self.runs)
        )

    def positions(self, seed: int = 0) -> xr.Dataset:
        return read_tracks(self.runs[seed][0]).sel(simulator=[TRUTH, self.simulator])

    def by_track(self) -> pd.DataFrame:
        """Averaged over seeds."""
        each = [track_scores(*self.positions(seed).position.to_numpy()) for seed in range(len(self.runs))]
        return sum(each) / len(each)

    def energy_scores(self) -> pd.DataFrame:
        """Of each track that has ensembles: the `model`'s and its run's `baseline`'s, averaged over seeds."""
        each = []
        for folder, _ in self.runs:
            if ENERGY in (tracks := read_tracks(folder)):
                scores = pd.DataFrame(tracks[ENERGY].to_numpy().T, columns=tracks.simulator.to_numpy())
                scores = scores.dropna(axis=1, how="all").drop(columns=INFORMED, errors="ignore")
                if len(scores.columns) == 2:
                    each.append(scores.set_axis(["model", "baseline"], axis=1).dropna())
        return sum(each) / len(each) if each else pd.DataFrame()


@dataclass(frozen=True)
class Comparison:
    regions: Mapping[str, Sequence[Row]]
    table: pd.DataFrame
    """Indexed by region and row name."""
    failed: Sequence[Path]

    def caption(self, region: str) -> str:
        return f"{self.regions[region][0].runs[0][1].caption}; {self.table.loc[region, 'count'].iloc[0]:,.0f} tracks"


def find_runs(places: Sequence[str]) -> tuple[dict[Path, Results], list[Path]]:
    """The finished runs in or under some folders or globs, and those that began and did not finish."""
    folders: set[Path] = set()
    for place in places:
        roots = [Path(place)] if Path(place).exists() else map(Path, glob.glob(place))  # noqa: PTH207
        files = (file for root in roots for name in (METRICS, CONFIG) for file in root.rglob(name))
        found = {file.parent.resolve() for file in files if "wandb" not in file.parts[-4:-1]}
        if not found:
            raise InputError(f"runs={place} holds no run. Give a run's folder, or a folder or glob of them.")
        folders |= {folder.parent if folder.name == ".hydra" else folder for folder in found}
    finished = {folder: Results.read(folder) for folder in sorted(folders) if (folder / METRICS).exists()}
    if not finished:
        raise InputError(f"None of these runs has finished: {', '.join(map(str, sorted(folders)))}.")
    return finished, sorted(folders - set(finished))


def compare(runs: Mapping[Path, Results], failed: Sequence[Path]) -> Comparison:
    by_region = defaultdict(list)
    for folder, results in runs.items():
        by_region[results.run["region"]].append((folder, results))
    for region, group in by_region.items():
        test_sets = {results.run["test_set"]: (folder, results) for folder, results in group}
        if len(test_sets) > 1:
            listed = "".join(
                f"\n  {folder}: {results.test['model']['count']:,} tracks; {results.caption}"
                for folder, results in test_sets.values()
            )
            raise InputError(
                f"These runs in region {region} were scored on different test sets, and do not compare:{listed}\n"
                "Evaluate each set of runs on its own."
            )
    regions = {region: _rows(group) for region, group in by_region.items()}
    table = pd.concat({region: _table(rows) for region, rows in regions.items()}, names=["region", "row"])
    return Comparison(regions, table, failed)


def _rows(runs: Sequence[tuple[Path, Results]]) -> list[Row]:
    runs = sorted(runs, key=lambda run: (len(run[1].run["inputs"]), run[1].run["inputs"]))
    kinds = defaultdict(list)
    for folder, results in runs:
        kinds[results.run["experiment"], results.run["model"], *results.run["inputs"]].append((folder, results))
    # A run that is repeated with the same seed counts once.
    models: dict[str, dict[int, tuple[Path, Results]]] = defaultdict(dict)
    for (experiment, model, *inputs), group in kinds.items():
        settings = pd.DataFrame([results.run["settings"] for _, results in group])
        differing = settings.loc[:, settings.nunique(dropna=False) > 1]
        rival = sum(kind[1:] == (model, *inputs) for kind in kinds) > 1
        for (folder, results), (_, own) in zip(group, differing.iterrows(), strict=True):
            words = [f"{model} ({_spelt(inputs)})", *[experiment] * rival, *(f"{k}={v}" for k, v in own.items())]
            models[" ".join(words)][results.run["seed"]] = folder, results
    baselines = {
        _baseline_name(name, results): Row(_baseline_name(name, results), name, [(folder, results)])
        for with_ensembles in (False, True)
        for folder, results in runs
        for name, scores in results.test.items()
        if name not in ("model", INFORMED) and ("energy_score_km" in scores) == with_ensembles
    }
    rows = [Row(name, "model", list(seeds.values())) for name, seeds in models.items()]
    rows += [
        Row(f"{row.name}, {INFORMED}", INFORMED, row.runs)
        for row in rows
        if all(INFORMED in results.test for _, results in row.runs)
    ]
    return rows + [row for name, row in baselines.items() if name not in models]


def _spelt(inputs: Sequence[str]) -> str:
    return " + ".join(name if "." in name else name.upper() if name.startswith("ss") else name for name in inputs)


def _baseline_name(name: str, results: Results) -> str:
    inputs = results.run["inputs"]
    scalars = ["sst", *results.run.get("scalars", ())]
    used = {"scale_blend": ["ssc", "ssh"], "tracer_transport": ["ssc", "ssh", *scalars]}
    inputs = [each for each in inputs if (each in used[name] if name in used else each not in scalars)]
    return f"{name} ({_spelt(inputs)})" if name in OWN_INPUTS else name


def _table(rows: Sequence[Row]) -> pd.DataFrame:
    by_track = {row.name: row.by_track() for row in rows}
    tracks = rows[0].positions()
    duration = as_timedelta(3600 * float(tracks.lead_hours[-1]))
    clusters = clusters_of(tracks.id.to_numpy(), tracks.start.to_numpy(), duration)
    by_seed = {row.name: row.scores() for row in rows}
    table = pd.DataFrame({name: scores.mean() for name, scores in by_seed.items()}).T
    spread = pd.DataFrame({name: scores.std() for name, scores in by_seed.items()}).T
    table = table.join(spread[[*PAIRED, *UNPAIRED]].add_suffix("_seed_std"))
    table.insert(0, "seeds", [len(row.runs) if row.simulator == "model" else np.nan for row in rows])

    def record(row: Row, column: str, values: pd.Series, reference: pd.Series) -> None:
        change = relative_change(values.to_numpy(), reference.to_numpy(), clusters[values.index])
        table.loc[row.name, [f"{column}_percent", f"{column}_low", f"{column}_high"]] = change

    models = [row for row in rows if row.simulator == "model"]
    for row in models:
        alone = (m for m in models if m.about["inputs"] == ["ssc"] and m.about["model"] == row.about["model"])
        if (reference := next(alone, row)) is not row:
            for key in PAIRED:
                record(row, f"{key}_vs_ssc", by_track[row.name][key], by_track[reference.name][key])
            for key in UNPAIRED:
                table.loc[row.name, f"{key}_vs_ssc_percent"] = 100 * (
                    table[key][row.name] / table[key][reference.name] - 1
                )
        results = row.runs[0][1]
        sees_currents = "ssc" in map(quantity_of, row.about["inputs"])
        unequal = (INFORMED, PERSISTENCE, *(() if sees_currents else NEED_CURRENTS))
        peers = [_baseline_name(name, results) for name in results.test if name not in unequal]
        best = table.separation_km[[name for name in peers if name not in ("model", row.name)]].idxmin()
        table.loc[row.name, "best_baseline"] = best
        record(row, "separation_km_vs_baseline", by_track[row.name].separation_km, by_track[best].separation_km)
        if len(energy := row.energy_scores()):
            record(row, f"{ENERGY}_vs_baseline", energy.model, energy.baseline)
    return table
