"""Loading the fields around a group of particles, and again whenever they near the edge of what is loaded."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from driftnet.data.lattice import Box
from driftnet.data.loads import Load, Window
from driftnet.data.source import Source
from driftnet.data.times import SECOND, format_time
from driftnet.dynamics.flow import Scene
from driftnet.dynamics.nesting import NestedField
from driftnet.dynamics.pole import POLAR_STEPS_BEYOND
from driftnet.dynamics.schedule import BLOCK_S, Step
from driftnet.dynamics.sphere import Pairs
from driftnet.errors import InputError
from driftnet.forecast.forcing import Forcing
from driftnet.models.perturbation import Perturbation, Perturbed

# Steps that `step=None` chooses among. They divide an hour, so they end on the usual frames and records.
STEPS_S = (3600.0, 1800.0, 1200.0, 900.0, 600.0, 300.0, 120.0, 60.0, 30.0, 10.0)
LOAD_FRAMES = 48
MAX_LOAD_INTERVAL_S = 10 * 86400.0
# Values in one load. A network needs several times the memory of its inputs.
DEFAULT_LOAD_VALUES = {"linear": 40e6, "gridded": 12e6}
# A load for a single block of steps may be this many times as large.
MAX_OVER_BUDGET = 15
# Beside a wide halo, some more room costs little, and a second load as much as the first.
SPARE_SHARE_OF_HALO = 0.15


def load_interval_s(forcing: Forcing, duration: float) -> float:
    """How much of a run one load is meant to serve."""
    return min(abs(duration), LOAD_FRAMES * forcing.frame_step_s, MAX_LOAD_INTERVAL_S)


def load_budget(forcing: Forcing) -> float:
    return DEFAULT_LOAD_VALUES["gridded" if forcing.model.spacing else "linear"]


def values_within(forcing: Forcing, box: Box, seconds: float) -> float:
    """About how many values a load holds."""
    seconds += forcing.lookback
    return sum(
        forcing.nodes_within(part, box) * (seconds / part.clock.step_s + 2) * len(part.data) for part in forcing.parts
    )


def default_step(forcing: Forcing, top_speed: float, cell_m: float) -> float:
    """The longest step in which no particle crosses more than a cell, or half the time between frames."""
    return next((s for s in STEPS_S if s * top_speed <= cell_m and s <= forcing.frame_step_s / 2), STEPS_S[-1])


class FieldWindowLoader:
    """Gives the integrator a scene for each step. Memory follows the particles' spread, not the record's length.

    Longitudes in the scenes count from `meridian`, and times from the first release. With `errors`, they
    carry that random velocity.
    """

    def __init__(
        self,
        forcing: Forcing,
        release: np.ndarray,
        duration: float,
        meridian: float,
        device: torch.device,
        diffusivity: float = 0.0,
        errors: Perturbation | None = None,
        step: float | None = None,
    ) -> None:
        self.forcing = forcing
        self.duration = duration
        """Since release, at which the last step ends."""
        self.meridian = meridian
        self.device = device
        self.diffusivity, self.domain = diffusivity, forcing.domain
        self.errors, self.given_step = errors, step
        self.step = step or default_step(forcing, 0.0, 0.0)
        """The shortest that any load has needed."""
        self.release = np.unique(release)
        self.interval = load_interval_s(forcing, duration)
        self.scene: Scene | None = None
        self.top_speed, self.until, self.box = 0.0, 0.0, self.domain

    def __call__(self, step: Step, position: Pairs) -> Scene:
        (west, south) = position.amin((0, 2)).tolist()
        (east, north) = position.amax((0, 2)).tolist()
        cloud = Box(west + self.meridian, east + self.meridian, south, north)
        seconds = abs(step.end - step.start)
        while True:
            reach = 1.5 * self.top_speed * seconds + 8 * math.sqrt(2 * self.diffusivity * seconds)
            needed = cloud.padded(reach).within(self.domain)
            if self.scene is not None and abs(step.end) <= self.until and needed.within(self.box) == needed:
                poleward = max(-needed.south, needed.north)
                return replace(self.scene, polar=True) if poleward > POLAR_STEPS_BEYOND else self.scene
            self.box, self.until = self._plan(cloud.padded(2 * reach), abs(step.start), seconds)
            self.scene = None
            loads = self._load(*sorted([step.start, math.copysign(self.until, self.duration)]))
            self.scene = self._scene(loads)
            cell_m = self._cell_m(loads, max(-south, north))
            del loads
            self.top_speed = self.scene.flow.top_speed()
            if self.given_step is None:
                longest = default_step(self.forcing, self.top_speed, cell_m)
                self.scene, self.step = replace(self.scene, longest_step=longest), min(self.step, longest)

    def _cell_m(self, loads: dict[Source, Load], lat: float) -> float:
        if (spacing := self.forcing.model.spacing) is not None:
            return min(self.forcing.base.lattice.respaced(spacing).cell_m(lat))
        return min(load.cell_m(lat) for load in loads.values())

    def _plan(self, near: Box, now: float, seconds: float) -> tuple[Box, float]:
        """Where and until when to load: for a load interval or, once the particles have spread far, for part of one."""
        interval, usual, model = self.interval, load_budget(self.forcing), self.forcing.model
        spare = np.multiply(
            model.spacing or (0, 0), SPARE_SHARE_OF_HALO * self.forcing.halo * (interval > BLOCK_S)
        ).tolist()
        while True:
            until = min(now + max(interval, seconds) * (1 + 1e-9), abs(self.duration))
            box = near.padded(self.forcing.model.typical_speed * (until - now)).widened(*spare).within(self.domain)
            values = values_within(self.forcing, box, np.ptp(self.release) / SECOND + until - now)
            if values <= 2 * usual or interval <= seconds or interval < 1:
                break
            interval /= 2
        if values > MAX_OVER_BUDGET * usual:
            raise InputError(
                f"The run needs {values:,.0f} values of the fields at once ({4 * values / 1e9:,.1f} GB), over {box}; "
                f"the limit is {MAX_OVER_BUDGET * usual:,.0f}. Use coarser fields, or a smaller box of them."
            )
        return box, until

    def _load(self, early: float, late: float) -> dict[Source, Load]:
        forcing, first = self.forcing, self.release[0]
        span = first + math.floor(early) * SECOND, self.release[-1] + math.ceil(late) * SECOND
        shore = forcing.geography.shore
        supports_missing = forcing.model.supports_missing
        self.window = Window(
            self.box,
            span,
            epoch=first,
            meridian=self.meridian,
            device=self.device,
            halo=forcing.model.halo,
            shore=shore,
            may_run_out=supports_missing,
        )
        loads = forcing.loads(self.window)
        for source, load in loads.items():
            if load.has_empty_frame and not supports_missing:
                self._refuse_empty_frames(source, span)
        return loads

    def _scene(self, loads: dict[Source, Load]) -> Scene:
        forcing = self.forcing
        fields = forcing.fields(self.window, loads)
        flow = forcing.model.flow(fields)
        labellers: dict[str, Any] = {"inputs_used": flow.inputs_used} if forcing.model.supports_missing else {}
        labellers |= {name: field.serving for name, field in fields.items() if isinstance(field, NestedField)}
        moving = flow
        if self.errors is not None:
            water = forcing.model.water() if self.errors.expected else forcing.model
            moving = Perturbed(flow, self.errors, None if water is forcing.model else water.flow(fields))
        return Scene(
            moving,
            forcing.geography.coast(
                self.window, self.domain, None if forcing.model.spacing else loads.get(forcing.mask)
            ),
            labels=lambda time, position: {name: label(time, position) for name, label in labellers.items()},
        )

    def _refuse_empty_frames(self, source: Source, span: tuple[np.datetime64, np.datetime64]) -> None:
        """A frame that is NaN everywhere is a gap in the record, which only shows once it is read."""
        clock, length = source.clock, round(self.duration) * SECOND
        start, end = np.sort([self.release, self.release + length], axis=0)
        bounds = np.concatenate([clock.opens[:1] - SECOND, clock.knots, clock.closes[-1:] + SECOND])
        for knot in range(len(clock.knots))[clock.around(*span)]:
            runs = np.flatnonzero((start < bounds[knot + 2]) & (end > bounds[knot]))
            if runs.size and source.is_empty(clock.frames[knot]):
                lack = f"has a gap: its frame of {format_time(clock.stamps[clock.frames[knot]])} is all NaN"
                raise source.refusal(lack, start[runs[0]], end[runs[0]])
