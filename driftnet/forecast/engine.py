"""Running any number of particles: in groups that share their fields, each through the integrator."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from driftnet.data.groups import split_while_cheaper
from driftnet.data.lattice import Box
from driftnet.data.times import SECOND
from driftnet.dynamics.coast import Status
from driftnet.dynamics.integrator import integrate
from driftnet.dynamics.schedule import AT_RELEASE, Schedule
from driftnet.dynamics.sphere import METRES_PER_DEGREE, mean_longitude, wrap
from driftnet.errors import InputError
from driftnet.forecast.follower import USUAL_SPEED, Follower, leg_seconds, widen
from driftnet.forecast.forcing import Forcing
from driftnet.progress import progress

# Steps that `step=None` chooses among. They divide an hour, so they end on the usual frames and records.
STEPS_S = (3600.0, 1800.0, 1200.0, 900.0, 600.0, 300.0, 120.0, 60.0, 30.0, 10.0)
# A step's arrays stay in the processor's cache up to about this many particles.
GROUP_PARTICLES = 65_536
# Values loaded at once. A network needs several times the memory of its inputs.
GROUP_VALUES = {"linear": 40e6, "gridded": 12e6}
# Starting a group costs about as much as loading this many values.
GROUP_OVERHEAD_VALUES = 4e6
# Below this, a second thread costs more than it brings.
THREAD_PARTICLES = 1000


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

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.duration, self.step or math.inf, self.output_step)


@dataclass(frozen=True)
class Outcome:
    lon: np.ndarray
    lat: np.ndarray
    status: np.ndarray
    stopped_after: np.ndarray
    inputs_used: np.ndarray | None
    steps: set[float]


def drift(forcing: Forcing, lon: np.ndarray, lat: np.ndarray, release: np.ndarray, run: Run) -> Outcome:
    if run.duration < 0 and forcing.model.remember_every:
        raise InputError(
            f"A {forcing.model.name} model remembers the track so far, so it cannot run backward. "
            "Backtrack without a model, or with a linear one."
        )
    start, end = np.sort([release, release + round(run.duration * 1e9) * np.timedelta64(1, "ns")], axis=0)
    forcing.require(start, end)
    # On a global grid the seam goes where the particles are not.
    centre = forcing.centre
    lon = wrap(lon, mean_longitude(lon) if centre is None else centre)

    shape = len(lon), len(run.schedule.records())
    status, used = np.full(len(lon), Status.LEFT_DOMAIN, np.int8), np.zeros(shape, np.int16)
    outcome = Outcome(
        np.empty(shape), np.empty(shape), status, np.zeros(len(lon)), used if forcing.model.adapts else None, set()
    )
    inside = forcing.domain.holds(lon, lat)
    outcome.lon[~inside], outcome.lat[~inside] = wrap(lon[~inside, None]), lat[~inside, None]
    groups = list(_groups(forcing, np.flatnonzero(inside), lon, lat, release, run)) if inside.any() else []
    generator = torch.Generator(run.device).manual_seed(run.seed)
    with torch.inference_mode():
        for group in progress(groups, "Drifting", len(groups)) if len(groups) > 1 else groups:
            _drift_group(
                forcing,
                lon[group],
                lat[group],
                release[group],
                run,
                generator,
                outcome,
                group,
                len(groups) == 1,
            )
    return outcome


def _groups(
    forcing: Forcing, members: np.ndarray, lon: np.ndarray, lat: np.ndarray, release: np.ndarray, run: Run
) -> Iterator[np.ndarray]:
    seconds, leg, model = (
        (release - release.min()) / SECOND,
        leg_seconds(forcing, run.duration),
        forcing.model,
    )
    limit = GROUP_VALUES["gridded" if model.spacing else "linear"]

    def cost(group: np.ndarray) -> float:
        box = widen(Box.around(lon[group], lat[group]), USUAL_SPEED * leg)
        values = sum(
            forcing.lattice_for(source).near(box.centre).piece(box, model.halo).count
            * ((np.ptp(seconds[group]) + leg) / source.clock.step_s + 2)
            * len(source.data)
            for source in forcing.sources.values()
        )
        return GROUP_OVERHEAD_VALUES + values * max(values / limit, 1) ** 2

    for group in split_while_cheaper(members, np.stack([seconds, lon, lat]), cost):
        by_release = group[np.argsort(seconds[group], kind="stable")]
        yield from np.array_split(by_release, math.ceil(len(group) / GROUP_PARTICLES))


def _drift_group(
    forcing: Forcing,
    lon: np.ndarray,
    lat: np.ndarray,
    release: np.ndarray,
    run: Run,
    generator: torch.Generator,
    outcome: Outcome,
    rows: np.ndarray,
    show: bool,
) -> None:
    device, meridian = torch.device(run.device), float(np.round(lon.mean()))
    # On the CPU, torch samples one batch entry on one thread.
    threads = min(torch.get_num_threads(), max(len(lon) // THREAD_PARTICLES, 1)) if device.type == "cpu" else 1
    layout = np.arange(threads * math.ceil(len(lon) / threads)).clip(max=len(lon) - 1).reshape(threads, -1)
    start = torch.from_numpy(np.stack([lon[layout] - meridian, lat[layout]], axis=1)).to(device)
    delay = (release - release.min()) / SECOND

    follower = Follower(
        forcing, release, run.duration, meridian, device, run.diffusivity, generator if run.spread else None
    )
    follower(AT_RELEASE, start)
    step = run.step or default_step(forcing, follower.top_speed, float(np.abs(lat).max()))
    spread = forcing.model.spread if run.spread else None
    renewal = forcing.model.remember_every if spread is None else spread.interval
    steps = list(replace(run.schedule, step=step, remember_every=renewal))
    result = integrate(
        follower,
        start,
        progress(steps, "Drifting", len(steps)) if show else steps,
        torch.from_numpy(delay[layout]).to(device) if delay.any() else 0.0,
        run.scheme,
        run.diffusivity,
        generator,
        run.start_window * torch.rand(layout.shape, generator=generator, device=device) if run.start_window else None,
    )

    def particles(values: torch.Tensor) -> np.ndarray:
        return values.flatten(0, 1)[: len(lon)].cpu().numpy()

    outcome.lon[rows] = wrap(particles(result.positions[..., 0]) + meridian)
    outcome.lat[rows] = particles(result.positions[..., 1])
    status = particles(result.status).copy()
    beached = np.flatnonzero(status == Status.BEACHED)
    ends = particles(result.positions[:, :, -1])[beached]
    status[beached[forcing.mask.off_grid(ends[:, 0] + meridian, ends[:, 1])]] = Status.LEFT_DOMAIN
    outcome.status[rows] = status
    outcome.stopped_after[rows] = particles(result.stopped_after)
    if outcome.inputs_used is not None and result.inputs_used is not None:
        outcome.inputs_used[rows] = particles(result.inputs_used)
    outcome.steps.add(step)


def default_step(forcing: Forcing, top_speed: float, lat: float) -> float:
    """The longest step in which no particle crosses more than a cell, or half the time between frames."""
    narrowing = max(math.cos(math.radians(lat)), 0.1)
    lattices = [forcing.lattice_for(source) for source in forcing.sources.values()]
    cell = METRES_PER_DEGREE * min(min(each.lon.spacing * narrowing, each.lat.spacing) for each in lattices)
    frames = min(source.clock.step_s for source in forcing.sources.values())
    return next((s for s in STEPS_S if s * top_speed <= cell and s <= frames / 2), STEPS_S[-1])
