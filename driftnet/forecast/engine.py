"""Running any number of particles: in groups that share their fields, each through the integrator."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from driftnet.cluster import shared_out
from driftnet.data.groups import halve_down_to, split_while_cheaper
from driftnet.data.lattice import Box
from driftnet.data.times import SECOND
from driftnet.dynamics.coast import Status
from driftnet.dynamics.compiled import Kernels
from driftnet.dynamics.integrator import integrate
from driftnet.dynamics.schedule import AT_RELEASE, Schedule
from driftnet.dynamics.sphere import METRES_PER_DEGREE, mean_longitude, wrap
from driftnet.errors import InputError
from driftnet.forecast.follower import Follower, leg_seconds, usual_values, values_within, widen
from driftnet.forecast.forcing import Forcing
from driftnet.progress import progress

# Steps that `step=None` chooses among. They divide an hour, so they end on the usual frames and records.
STEPS_S = (3600.0, 1800.0, 1200.0, 900.0, 600.0, 300.0, 120.0, 60.0, 30.0, 10.0)
# A step's arrays stay in the processor's cache up to about this many particles.
GROUP_PARTICLES = 65_536
# Starting a group costs about as much as this share of a usual load.
GROUP_OVERHEAD = 0.1
# Below this, a second thread costs more than it brings.
THREAD_PARTICLES = 1000
MOST_THREADS = 16


@dataclass(frozen=True)
class Run:
    """How to integrate."""

    duration: float
    output_step: float
    step: float | None = None
    scheme: str = "rk4"
    diffusivity: float = 0.0
    spread: bool = False
    """Whether to add the model's learned random velocity."""
    start_window: float = 0.0
    """Each particle sets off at a random time within this many seconds of its release."""
    seed: int = 0
    device: str = "cpu"
    kernels: Kernels | None = None

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.duration, self.step or math.inf, self.output_step)


class Starts(NamedTuple):
    lon: np.ndarray
    lat: np.ndarray
    release: np.ndarray

    def take(self, rows: np.ndarray) -> "Starts":
        return Starts(self.lon[rows], self.lat[rows], self.release[rows])


class Outcome(NamedTuple):
    """A row for each particle."""

    lon: np.ndarray
    lat: np.ndarray
    status: np.ndarray
    stopped_after: np.ndarray
    step: np.ndarray
    inputs_used: np.ndarray
    """At each record for a model that adapts; otherwise it has no columns."""


def drift(forcing: Forcing, lon: np.ndarray, lat: np.ndarray, release: np.ndarray, run: Run) -> Outcome:
    if run.duration < 0 and forcing.model.remember_every:
        raise InputError(
            f"A {forcing.model.name} model remembers the track so far, so it cannot run backward. "
            "Backtrack without a model, or with a linear one."
        )
    start, end = np.sort([release, release + round(run.duration * 1e9) * np.timedelta64(1, "ns")], axis=0)
    forcing.require(start, end)
    # On a global grid the seam goes where the particles are not.
    starts = Starts(wrap(lon, mean_longitude(lon) if forcing.centre is None else forcing.centre), lat, release)

    count, records = len(lon), len(run.schedule.records())
    outcome = Outcome(
        np.empty((count, records)),
        np.empty((count, records)),
        np.full(count, Status.LEFT_DOMAIN, np.int8),
        np.zeros(count),
        np.full(count, run.output_step),
        np.zeros((count, records if forcing.model.adapts else 0), np.int16),
    )
    inside = forcing.domain.holds(starts.lon, lat)
    outcome.lon[~inside], outcome.lat[~inside] = wrap(lon[~inside, None]), lat[~inside, None]
    groups = list(_groups(forcing, starts, np.flatnonzero(inside), run))
    # Each group has a seed of its own, so it makes no difference where and in what order they run.
    seeds = [run.seed, *np.random.SeedSequence(run.seed).generate_state(len(groups)).tolist()]
    tasks = ((starts.take(rows), seed) for rows, seed in zip(groups, seeds, strict=False))
    parts = shared_out(partial(_drift_group, forcing, run, show=len(groups) == 1), tasks)
    for rows in progress(groups, "Drifting", len(groups)) if len(groups) > 1 else groups:
        for whole, values in zip(outcome, next(parts), strict=True):
            whole[rows] = values
    return outcome


def _groups(forcing: Forcing, starts: Starts, rows: np.ndarray, run: Run) -> Iterator[np.ndarray]:
    """`rows` in groups that are near in place and time."""
    lon, lat, seconds = starts.lon, starts.lat, (starts.release - starts.release.min()) / SECOND
    leg, speed, limit = leg_seconds(forcing, run.duration), forcing.model.usual_speed, usual_values(forcing)

    def cost(group: np.ndarray) -> float:
        box = widen(Box.around(lon[group], lat[group]), speed * leg)
        values = values_within(forcing, box, np.ptp(seconds[group]) + leg)
        return GROUP_OVERHEAD * limit + values * max(values / limit, 1) ** 2

    places = np.stack([seconds, lon, lat])
    for group in split_while_cheaper(rows, places, cost) if rows.size else ():
        for part in halve_down_to(GROUP_PARTICLES, group, places, cost):
            yield part[np.argsort(seconds[part], kind="stable")]


@torch.inference_mode()
def _drift_group(forcing: Forcing, run: Run, task: tuple[Starts, int], show: bool) -> Outcome:
    ((lon, lat, release), seed), device = task, torch.device(run.device)
    meridian, generator = float(np.round(lon.mean())), torch.Generator(device).manual_seed(seed)
    # A CPU samples each batch entry on one thread. The layout takes no account of how many threads there are,
    # so that a seed gives the same members on any machine.
    batch = min(2 ** max(len(lon) // THREAD_PARTICLES, 1).bit_length() // 2, MOST_THREADS)
    layout = np.arange(batch * math.ceil(len(lon) / batch)).clip(max=len(lon) - 1).reshape(batch, -1)
    start = torch.from_numpy(np.stack([lon[layout] - meridian, lat[layout]], axis=1)).to(device)
    delay = (release - release.min()) / SECOND
    clock = torch.from_numpy(delay[layout]).to(device) if delay.any() else 0.0
    wait = run.start_window * torch.rand(layout.shape, generator=generator, device=device) if run.start_window else None

    spread = forcing.model.spread if run.spread else None
    spread_by = generator if run.spread else None
    follower = Follower(forcing, release, run.duration, meridian, device, run.diffusivity, spread_by)
    follower(AT_RELEASE, start)
    step = run.step or default_step(forcing, follower.top_speed, float(np.abs(lat).max()))
    renewal = forcing.model.remember_every if spread is None else spread.interval
    steps = list(replace(run.schedule, step=step, remember_every=renewal))
    shown = progress(steps, "Drifting", len(steps)) if show else steps
    result = integrate(follower, start, shown, clock, run.scheme, run.diffusivity, generator, wait, run.kernels)

    def particles(values: torch.Tensor) -> np.ndarray:
        return values.flatten(0, 1)[: len(lon)].cpu().numpy()

    east, north = particles(result.positions[..., 0].add_(meridian)), particles(result.positions[..., 1])
    status = particles(result.status)
    beached = np.flatnonzero(status == Status.BEACHED)
    status[beached[forcing.mask.off_grid(east[beached, -1], north[beached, -1])]] = Status.LEFT_DOMAIN
    used = np.empty((len(lon), 0)) if result.inputs_used is None else particles(result.inputs_used)
    if east.min() < -180 or east.max() >= 180:
        east = wrap(east)
    return Outcome(east, north, status, particles(result.stopped_after), np.full(len(lon), step), used)


def default_step(forcing: Forcing, top_speed: float, lat: float) -> float:
    """The longest step in which no particle crosses more than a cell, or half the time between frames."""
    narrowing = max(math.cos(math.radians(lat)), 0.1)
    lattices = [forcing.lattice_for(source) for source in forcing.sources.values()]
    cell = METRES_PER_DEGREE * min(min(each.lon.spacing * narrowing, each.lat.spacing) for each in lattices)
    frames = min(source.clock.step_s for source in forcing.sources.values())
    return next((s for s in STEPS_S if s * top_speed <= cell and s <= frames / 2), STEPS_S[-1])
