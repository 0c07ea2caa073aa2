"""Segments of one length with their fields, as in B1 and B2."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import xarray as xr

from driftnet.data.benchmark import Benchmark
from driftnet.data.roll_out import roll_out
from driftnet.data.samples import Samples, along_segments
from driftnet.data.source import variables_of
from driftnet.data.split import Parts, Split
from driftnet.data.times import as_timedelta
from driftnet.data.track_errors import Starts, TrackErrors, legs_of
from driftnet.data.windows import Windows
from driftnet.datasets.base import TRAINING_MEMBERS, TRAINING_TRACKS, Dataset, Ensembles, EnsembleTask, Evaluation
from driftnet.dynamics.noise import Draws
from driftnet.dynamics.sphere import velocities
from driftnet.errors import InputError
from driftnet.evaluation.baselines import Predicted, advection, predict, shrinkage
from driftnet.evaluation.calibration import MAX_TRACKS
from driftnet.evaluation.ensembles import MAX_LEADS
from driftnet.evaluation.forecasters import Forecaster, FreeRunning, in_periods
from driftnet.evaluation.informed import INFORMED, Informant
from driftnet.evaluation.results import SNAPSHOT, TRUTH, gather_tracks
from driftnet.forecast.buoys import velocities_along
from driftnet.forecast.forcing import Forcing
from driftnet.forecast.out_of_distribution import rms_speeds
from driftnet.io.atomic import atomic_write
from driftnet.io.fingerprints import fingerprint_arrays
from driftnet.models.base import DataSpec, VelocityModel, quantity_of
from driftnet.models.conditioning import HISTORY_S
from driftnet.models.error_model import ErrorModel, built_in_error_model
from driftnet.models.perturbation import Perturbation, Perturbed

# A handful of coefficients needs no more training segments than this.
MAX_FITTING_SEGMENTS = 3000
# The error model learns how errors hang together from about this many legs.
MAX_FITTING_LEGS = 20_000
# A network's time goes with the days that it encodes, so what fits or calibrates its spread comes from so many periods.
FITTING_PERIODS, CALIBRATION_PERIODS = 4, 10


@dataclass(frozen=True)
class SegmentDataset(Dataset):
    data: Benchmark
    overlapping: Callable[[], xr.Dataset] | None = None
    """Gives segments of the same tracks that overlap, if training is to use those."""

    row_name = "segments"
    ensemble_baseline = True
    uses_device = True

    @property
    def identity(self) -> str:
        return self.data.fields_identity + fingerprint_arrays([self.data.positions(), self.data.starts])

    def subset(self, rows: np.ndarray) -> "SegmentDataset":
        return replace(self, data=self.data.subset(rows))

    def _parts(self, split: Split) -> Parts[np.ndarray]:
        return split.parts(self.data.starts, self.data.ends, self.data.ids)

    def _usable(self) -> np.ndarray:
        return self.data.covered()

    def _places(self) -> np.ndarray:
        return self.data.positions().reshape(-1, 2)

    def used_in_full(self, held_out: Sequence["SegmentDataset"], split: Split) -> "SegmentDataset":
        if self.overlapping is None or not self.count:
            return self
        more = replace(self.data, segments=self.overlapping())
        starts, ends, ids = (
            np.concatenate([getattr(p.data, key) for p in held_out]) for key in ("starts", "ends", "ids")
        )
        apart = split.apart_from(more.starts, more.ends, more.ids, held_out=(starts, ends, ids))
        return SegmentDataset(more.subset(np.flatnonzero(apart & more.covered())))

    def known_with(self, validation: "SegmentDataset") -> "SegmentDataset":
        return self

    def segments(self) -> Benchmark:
        return self.data

    def spec(self, inputs: Sequence[str]) -> DataSpec:
        data = self.data
        return DataSpec(
            predictors=[data.predictor(quantity_of(name)) for name in inputs],
            spacing=data.sources["ssc"].lattice.spacing,
            remember_every=data.interval,
            records=round(data.duration / data.interval),
            meridian=data.sources["ssc"].lattice.centre,
            tracers=[data.predictor(quantity) for quantity in map(quantity_of, inputs) if data.is_tracer(quantity)],
        )

    def samples(self, predictors: Sequence[str]) -> Samples:
        if scalars := [name for name in predictors if not self.sources[quantity_of(name)].is_vector]:
            raise InputError(f"This model weighs vectors, and {scalars[0]} is none. Use model=driftnet.")
        return along_segments(self.data, predictors)

    def provenance(self, model: VelocityModel) -> dict[str, Any]:
        sources = {p: self.sources[quantity_of(p)] for p in model.predictors}
        (lon, lat) = self.data.positions()[:, 0].T
        seen = {"duration_s": self.data.duration, "strengths": rms_speeds(sources, lon, lat, self.data.starts)}
        return seen | super().provenance(model)

    def require_test(self, split: Split) -> None:
        if not self.count:
            raise InputError(f"split={split.name} leaves no segment to test on. split=none scores them all.")

    def baseline_data(self, predictors: Sequence[str]) -> tuple[Samples, list[str], Sequence[str]]:
        inputs = list(map(quantity_of, predictors))
        vectors = [self.data.predictor(quantity) for quantity in inputs if self.sources[quantity].is_vector]
        names = [
            "geostrophic",
            "linear_complex",
            *(["scale_blend"] if "ssc" in inputs else []),
            *(["tracer_transport"] if self.spec(predictors).tracers else []),
            *(["leeway", "leeway_fitted"] if {"ssc", "wind"} <= set(inputs) else []),
        ]
        return along_segments(self._some(), vectors), vectors, names

    def ensemble_task(self, model: VelocityModel) -> EnsembleTask:
        windows = Windows(model, self.data)
        some = FreeRunning.of(self._in_periods(TRAINING_TRACKS, FITTING_PERIODS).data, TRAINING_TRACKS)
        some = replace(some, tracks=some.tracks[:, : (some.tracks.shape[1] - 2) // MAX_LEADS + 2])
        ends = torch.from_numpy(np.stack([some.observed[:, -1], some.members(model, 1)[:, 0, -1]], axis=1))

        def draw(errors: ErrorModel, rng: np.random.Generator, generator: torch.Generator) -> Ensembles:
            chosen = rng.integers(len(windows), size=1 if model.shares_encoding else 8).tolist()
            batch = windows.__getitems__(chosen).to(model.device)
            flow = Perturbed(model.flow(batch.fields), Perturbation(errors).to(model.device))
            many = batch.repeated(TRAINING_MEMBERS)
            draws = Draws.from_generator(generator, len(many.real), many.real.shape[1], model.device)
            members = roll_out(flow, many, batch.interval, "midpoint", draws).unflatten(1, (-1, TRAINING_MEMBERS))
            members, observed = (batch.of_real_tracks(each).cpu() for each in (members, batch.tracks))
            return Ensembles(members[:, :, 1:], observed[:, 1:], batch.interval * torch.arange(1, observed.shape[1]))

        return EnsembleTask(
            interval=model.remember_every or self.data.interval,
            errors=velocities(ends, some.lead_hours[-1] * 3600).numpy(),
            speeds=velocities(torch.from_numpy(some.tracks), self.data.interval).numpy(),
            draw=draw,
        )

    @property
    def has_drifters(self) -> bool:
        return "advection_lon" not in self.data.segments

    def track_errors(self, model: VelocityModel, others: Sequence["SegmentDataset"]) -> TrackErrors:
        legs, starts = self._legs(others), np.unique(self.data.starts)
        next_start = starts[np.searchsorted(starts, legs.end_time).clip(max=len(starts) - 1)]
        return self._errors(model, legs[(next_start - legs.end_time).between(as_timedelta(0), as_timedelta(HISTORY_S))])

    def fitting_errors(self, model: VelocityModel) -> tuple[TrackErrors, TrackErrors]:
        legs = self._legs([])
        errors = self._errors(model, legs.iloc[in_periods(legs.time.to_numpy(), MAX_FITTING_LEGS, FITTING_PERIODS)])
        return errors, errors

    def _legs(self, others: Sequence["SegmentDataset"]) -> pd.DataFrame:
        """Segments of one drifter that meet or overlap make one track."""
        parts = [part.data for part in (self, *others) if part.count]
        ids, starts = (np.concatenate([getattr(part, name) for part in parts]) for name in ("ids", "starts"))
        positions = np.concatenate([part.positions() for part in parts])
        leads = as_timedelta(self.data.interval * np.arange(positions.shape[1]))
        fixes = pd.DataFrame({"id": ids.repeat(len(leads)), "time": (starts[:, None] + leads).ravel()})
        fixes[["lon", "lat"]] = positions.reshape(-1, 2)
        return legs_of(fixes.drop_duplicates(["id", "time"]).sort_values(["id", "time"]), self.data.interval)

    def _errors(self, model: VelocityModel, legs: pd.DataFrame) -> TrackErrors:
        forcing = Forcing.of(model, list(self.sources.values()))
        return TrackErrors(legs, velocities_along(forcing, legs, self.data.interval))

    def forecaster(self, max_tracks: int) -> Forecaster:
        return FreeRunning.of(self.data, max_tracks)

    def for_calibration(self) -> "SegmentDataset":
        return self._in_periods(MAX_TRACKS, CALIBRATION_PERIODS)

    def _in_periods(self, max_count: int, periods: int) -> "SegmentDataset":
        return self.subset(in_periods(self.data.starts, max_count, periods))

    def calibration(
        self, model: VelocityModel, unseen: VelocityModel, known: "SegmentDataset"
    ) -> tuple[VelocityModel, Forecaster]:
        return model, self.forecaster(MAX_TRACKS)

    def tested(
        self, models: Mapping[str, VelocityModel], known: "SegmentDataset", informant: Informant | None
    ) -> Evaluation:
        test = self.data
        inputs = [quantity_of(predictor) for predictor in models["model"].predictors]
        fate = test.segments.status.to_numpy() if "status" in test.segments else np.zeros(test.count, np.int8)
        start, plain = test.positions()[:, :1], advection(test)
        everyone = {
            TRUTH: Predicted(test.positions(), fate),
            "model": predict(models["model"], test),
            "stationary": Predicted(np.broadcast_to(start, plain.positions.shape), np.zeros_like(plain.status)),
            "advection": plain,
        }
        if known.count:
            everyone["shrunk"] = plain._replace(positions=start + shrinkage(known._some()) * (plain.positions - start))
        everyone |= {name: predict(model, test) for name, model in models.items() if name not in everyone}
        if informant:
            starts = Starts(start[:, 0, 0], start[:, 0, 1], test.starts, test.ids)
            errors = models["model"].spread or built_in_error_model()
            expected = Perturbation(errors, informant.expected(errors, starts), random=False)
            everyone[INFORMED] = predict(models["model"], test, expected)
            everyone |= informant.persistence(starts, plain.positions.shape[1] - 1, test.interval)

        def write_snapshot(folder: Path, title: str) -> None:
            """The inputs and the currents on the middle day, so that a report needs only the run's folder."""
            names = [name for each in dict.fromkeys(["ssc", *inputs]) for name in variables_of(each, test.fields)]
            snapshot = test.fields[names].sel(time=[np.sort(test.starts)[test.count // 2]], method="nearest")
            with atomic_write(folder / SNAPSHOT) as draft:
                snapshot.reset_coords(drop=True).drop_encoding().to_netcdf(draft)

        scalars = [quantity for quantity in inputs if quantity != "sst" and not self.sources[quantity].is_vector]
        about = {"inputs": inputs} | ({"scalars": scalars} if scalars else {})
        return Evaluation(gather_tracks(everyone, test.starts, test.ids, test.interval), about, {}, write_snapshot)

    def _some(self) -> Benchmark:
        return self.data.subset(np.arange(self.count)[:: self.count // MAX_FITTING_SEGMENTS + 1])
