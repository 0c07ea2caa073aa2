"""Fit the built-in error model to real drifters, and score it on each set with that set left out of the fit.

    python benchmarks/error_model.py FOLDER

FOLDER holds the three co-located tables named in `SETS`. The forecast is the current plus 3% of the wind where there
is one, summed along the observed track. The first lines printed are the numbers of `built_in_error_model`.
"""

import sys
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.optimize import brentq
from torch import Tensor

from driftnet.data.align import Extent
from driftnet.data.files import Files
from driftnet.data.fusion import from_table
from driftnet.data.samples import Samples
from driftnet.data.track_errors import TrackErrors
from driftnet.datasets.samples import SampleDataset, SkillConfig
from driftnet.dynamics.sphere import travelled
from driftnet.evaluation.along_track import predict_along
from driftnet.evaluation.ensembles import energy_score_km, ensemble_scores
from driftnet.evaluation.forecasters import AlongTrack
from driftnet.evaluation.horizons import Horizon
from driftnet.evaluation.informed import Informant
from driftnet.models.conditioning import member_variances, misfit
from driftnet.models.error_model import PARTS, Adaptation, ErrorModel, built_in_error_model
from driftnet.models.weighted_sum import WeightedSum
from driftnet.training.error_model import first_guess, restraint_of
from driftnet.training.informed_windows import InformedWindows

HOUR_S = 3600.0
# Each set's file, the gains of its forecast, and the shortest lead time (h) that it can speak for: the Gulf of
# Maine's velocities have had their tides filtered out.
SETS = {
    "St Lawrence": ("st-lawrence-2020.parquet", {"ciops.ssc": 1.0, "wind": 0.03}, 0),
    "Scotian Shelf": ("scotian-shelf-2019.parquet", {"ciops.ssc": 1.0}, 0),
    "Gulf of Maine": ("gulf-of-maine.parquet", {"fvcom.ssc": 1.0}, 24),
}
# The lead times (h) that are fitted, by the days of the windows that give them. The long ones set the slow memory.
FITTED_LEADS = {2: (3, 6, 12, 18, 24, 36, 48), 5: (120,)}
FITTED_WINDOWS = {2: 150, 5: 20}
# The spread has a factor of its own up to each of these lead times (h), and after the last.
AGES = (6, 24, 48)
SCORED_LEADS = (6, 24, 48)
# A region that is too large to search helps nobody, so the fit holds that of 90% at 48 h in a steady current to this.
STEADY_SPEED, MAX_AREA_KM2 = 0.5, 12_000
AREA_PENALTY = 300
STEPS = 200
MEMBERS = 300
DIFFUSIVITIES = (100, 200, 300, 500, 700, 1000, 1400, 2000, 3000)


@dataclass
class Drifters:
    samples: Samples
    model: WeightedSum
    shortest_lead: int

    @classmethod
    def open(cls, path: Path, gains: dict[str, float], shortest_lead: int) -> "Drifters":
        samples = from_table(Files(str(path)).tracks(), path.name, {}, list(gains), Extent(None, None))
        return cls(samples, WeightedSum(list(gains), list(gains.values())), shortest_lead)

    @cached_property
    def forecast(self) -> np.ndarray:
        return predict_along(self.model, self.samples)

    @cached_property
    def windows(self) -> dict[int, np.ndarray]:
        """Back to back, as (window, hour) rows of the samples, by their days."""
        return {days: Horizon.of(self.samples, days, 0).rows for days in FITTED_LEADS}

    def misfit(self, errors: ErrorModel, rng: np.random.Generator) -> Tensor:
        """The negative log likelihood of the missed displacement, as a mean over some windows and lead times."""
        terms = []
        for days, rows in self.windows.items():
            rows = rng.permutation(rows)[: FITTED_WINDOWS[days]]
            leads = [lead for lead in FITTED_LEADS[days] if lead >= self.shortest_lead]
            missed = HOUR_S * torch.tensor((self.samples.target - self.forecast)[rows]).float().cumsum(dim=1)
            lat = torch.tensor(self.samples.positions[rows[:, 0], 1])
            covariance = errors.displacement_covariance(torch.tensor(self.forecast[rows]).float(), leads, lat)
            terms.append(misfit(missed[:, np.subtract(leads, 1)], covariance, errors.tail).mean(dim=0))
        return torch.cat(terms).mean()

    @cached_property
    def track_errors(self) -> TrackErrors:
        return SampleDataset(self.samples, SkillConfig()).track_errors(self.model, [])

    @cached_property
    def informed_windows(self) -> InformedWindows | None:
        """None where the tides are in the positions, but not in the velocities that are scored."""
        rng = np.random.default_rng(0)
        known, scored = SampleDataset(self.samples, SkillConfig()).fitting_errors(self.model)
        return None if self.shortest_lead else InformedWindows.of(known, scored, HOUR_S, True, rng)

    @cached_property
    def forecaster(self) -> AlongTrack:
        return AlongTrack(self.samples, self.windows[2], SCORED_LEADS)

    @torch.no_grad()
    def members(self, spread: ErrorModel | float, count: int, informed: bool = False) -> np.ndarray:
        """With an error model, or with a diffusivity."""
        if isinstance(spread, ErrorModel):
            model, trial = deepcopy(self.model), self.forecaster
            model.spread = spread
            return (trial.informed(model, Informant(self.track_errors)) if informed else trial).members(model, count)
        rows, generator = self.windows[2], torch.Generator().manual_seed(0)
        forecast = torch.from_numpy(self.forecast[rows])
        kicks = np.sqrt(2 * spread / HOUR_S) * torch.randn(len(rows), count, *forecast.shape[1:], generator=generator)
        start = torch.from_numpy(self.samples.positions[rows[:, 0]])[:, None, None]
        return travelled(start, forecast[:, None] + kicks, HOUR_S)[:, :, SCORED_LEADS].numpy()

    def scores(self, spread: ErrorModel | float, informed: bool = False) -> pd.DataFrame:
        members = self.members(spread, MEMBERS, informed)
        scores = ensemble_scores(members, self.forecaster.observed, self.forecaster.lead_hours)
        return scores.groupby("lead_hours").agg(
            {"coverage_50": "mean", "coverage_90": "mean", "area_90_km2": "median", "energy_score_km": "mean"}
        )

    def energy_per_hour(self, diffusivity: float) -> float:
        members, observed = map(torch.from_numpy, (self.members(diffusivity, 50), self.forecaster.observed))
        return float((energy_score_km(members, observed) / torch.tensor(SCORED_LEADS)).mean())


def held_within(errors: ErrorModel, km2: float, speed: float) -> Tensor:
    """The share of members in the best region of that area, after 48 h in a steady current."""
    steady = torch.tensor([speed, 0.0]).expand(1, 48, 2)
    covariance = errors.displacement_covariance(steady, [48], torch.tensor([45.0]))[0, 0] / 1e6
    weights, variances = member_variances(errors.tail)
    return (weights * (1 - torch.exp(-km2 / (np.pi * covariance.det().sqrt()) / variances / 2))).sum()


def fitted(sets: list[Drifters]) -> ErrorModel:
    """Each set weighs the same, and so do plain and informed forecasts."""
    errors, rng = first_guess(HOUR_S, 0, error=0.15, speed=0.3), np.random.default_rng(0)
    errors.ages = [HOUR_S * hours for hours in AGES]
    errors.gain, errors.informed_gain = torch.ones(len(AGES) + 1), torch.ones(len(AGES) + 1)
    sizes = [
        errors.tail.fill_(0.3).requires_grad_(),
        errors.gain.requires_grad_(),
        errors.informed_gain.requires_grad_(),
    ]
    restraint = restraint_of(errors)
    informed = [each.informed_windows for each in sets if each.informed_windows]
    optimiser = torch.optim.Adam([{"params": errors.logarithms}, {"params": sizes, "lr": 0.02}], 0.1, (0.8, 0.95))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        optimiser.zero_grad()
        shortfall = (0.9 - held_within(errors, MAX_AREA_KM2, STEADY_SPEED)).clamp(min=0)
        plain = sum(each.misfit(errors, rng) for each in sets) / len(sets) + AREA_PENALTY * shortfall**2
        (plain + sum(each.misfit(errors, rng) for each in informed) / len(informed) + restraint()).backward()
        torch.nn.utils.clip_grad_norm_([*errors.logarithms, *sizes], 1.0)
        optimiser.step()
        schedule.step()
    errors.tail, errors.gain, errors.informed_gain = (each.detach() for each in sizes)
    # No informed window reaches past the last age.
    errors.informed_gain[-1] = errors.informed_gain[-2]
    errors.informed_tail.copy_(errors.tail)
    return errors


@torch.no_grad()
def describe(title: str, errors: ErrorModel) -> None:
    adaptation = Adaptation(*errors.log_adaptation.exp().double().numpy().round(2).tolist())
    print(f"{title}: tail={errors.tail:.2f}, fix_error={errors.log_fix_error.exp():.0f}, {adaptation}")
    print("  gain:", errors.gain.numpy().round(2), "informed:", errors.informed_gain.numpy().round(2))
    for name, part in zip(PARTS, errors.parts, strict=True):
        numbers = part._replace(memory=part.memory / HOUR_S)._asdict()
        print(f"  {name}:", ", ".join(f"{key}={value:.3g}" for key, value in numbers.items()), "(memory in hours)")
    for speed in (0, 0.1, 0.25, 0.5, 1):
        area = brentq(lambda km2, speed=speed: held_within(errors, km2, speed) - 0.9, 1, 1e6)
        print(f"  90% at 48 h in {speed:g} m/s: {area:,.0f} km²")


def row(*names: str, scores: pd.DataFrame) -> None:
    styles = {"coverage_50": ".0%", "coverage_90": ".1%", "area_90_km2": ",.0f", "energy_score_km": ".2f"}
    cells = (" / ".join(format(value, style) for value in scores[column]) for column, style in styles.items())
    print("|", " | ".join([*names, *cells]), "|", flush=True)


def main(folder: Path) -> None:
    sets = {name: Drifters.open(folder / file, *rest) for name, (file, *rest) in SETS.items()}
    describe("Fitted on all three", fitted(list(sets.values())))
    describe("As shipped", built_in_error_model())
    best = min(DIFFUSIVITIES, key=lambda each: sum(drifters.energy_per_hour(each) for drifters in sets.values()))

    print(f"\nAt {' / '.join(map(str, SCORED_LEADS))} h, with {MEMBERS} members:")
    print(
        "| Set (windows) | Spread | In the 50% region | In the 90% region | Median 90% area (km²) | Energy score (km) |"
    )
    print("|---|---|--:|--:|--:|--:|")
    shipped, diffused = [], []
    for name, drifters in sets.items():
        left_out = fitted([other for other in sets.values() if other is not drifters])
        shipped.append(drifters.scores(built_in_error_model()))
        diffused.append(drifters.scores(best))
        row(f"{name} ({len(drifters.windows[2]):,})", "Built-in", scores=shipped[-1])
        row("", "Fitted without this set", scores=drifters.scores(left_out))
        row("", f"{best} m²/s", scores=diffused[-1])
        if drifters.informed_windows:
            row("", "Built-in, informed", scores=drifters.scores(built_in_error_model(), informed=True))
            row("", "Informed, fitted without this set", scores=drifters.scores(left_out, informed=True))
    row("Mean of the three", "Built-in", scores=sum(shipped) / len(sets))
    row("", f"{best} m²/s", scores=sum(diffused) / len(sets))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
