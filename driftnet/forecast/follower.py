"""Loading the fields around a group of particles, and again whenever they near the edge of what is loaded."""

import math
from dataclasses import replace

import numpy as np
import torch

from driftnet.data.lattice import Box
from driftnet.data.source import Source
from driftnet.data.tensors import to_field, to_grid
from driftnet.data.times import SECOND, spell
from driftnet.dynamics.field import Field
from driftnet.dynamics.flow import Scene
from driftnet.dynamics.schedule import Step
from driftnet.dynamics.sphere import METRES_PER_DEGREE, Pairs
from driftnet.errors import InputError
from driftnet.forecast.forcing import Forcing
from driftnet.forecast.geography import Flooded
from driftnet.models.error_model import ErrorModel, Perturbed

# Steps that `step=None` chooses among. They divide an hour, so they end on the usual frames and records.
STEPS_S = (3600.0, 1800.0, 1200.0, 900.0, 600.0, 300.0, 120.0, 60.0, 30.0, 10.0)
LEG_FRAMES = 48
LONGEST_LEG_S = 10 * 86400.0
# Values in one load. A network needs several times the memory of its inputs.
USUAL_VALUES = {"linear": 40e6, "gridded": 12e6}
# A load for a single stretch of steps may be this many times as large.
MOST_OVER_USUAL = 15


def leg_seconds(forcing: Forcing, duration: float) -> float:
    """How much of a run one load is meant to serve."""
    finest = min(source.clock.step_s for source in forcing.sources.values())
    return min(abs(duration), LEG_FRAMES * finest, LONGEST_LEG_S)


def usual_values(forcing: Forcing) -> float:
    return USUAL_VALUES["gridded" if forcing.model.spacing else "linear"]


def values_within(forcing: Forcing, box: Box, seconds: float) -> float:
    """About how many values a load holds."""
    return sum(
        forcing.lattice_for(source).near(box.centre).piece(box, forcing.model.halo).count
        * (seconds / source.clock.step_s + 2)
        * len(source.data)
        for source in forcing.sources.values()
    )


def widen(box: Box, metres: float) -> Box:
    degrees = metres / METRES_PER_DEGREE
    poleward = min(max(-box.south, box.north) + degrees, 90)
    return box.widened(min(degrees / max(math.cos(math.radians(poleward)), 1e-6), 180), degrees)


def default_step(forcing: Forcing, top_speed: float, lat: float) -> float:
    """The longest step in which no particle crosses more than a cell, or half the time between frames."""
    narrowing = max(math.cos(math.radians(lat)), 0.1)
    lattices = [forcing.lattice_for(source) for source in forcing.sources.values()]
    cell = METRES_PER_DEGREE * min(min(each.lon.spacing * narrowing, each.lat.spacing) for each in lattices)
    frames = min(source.clock.step_s for source in forcing.sources.values())
    return next((s for s in STEPS_S if s * top_speed <= cell and s <= frames / 2), STEPS_S[-1])


class Follower:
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
        errors: ErrorModel | None = None,
        step: float | None = None,
    ) -> None:
        self.forcing, self.duration, self.meridian, self.device = forcing, duration, meridian, device
        self.diffusivity, self.domain = diffusivity, forcing.domain
        self.errors, self.given_step = errors, step
        self.step = step or STEPS_S[0]
        """The shortest that any load has needed."""
        self.release = np.unique(release)
        self.leg = leg_seconds(forcing, duration)
        self.scene: Scene | None = None
        self.top_speed, self.until, self.box = 0.0, 0.0, self.domain

    def __call__(self, step: Step, position: Pairs) -> Scene:
        (west, south), (east, north) = position.amin((0, 2)).tolist(), position.amax((0, 2)).tolist()
        cloud = Box(west + self.meridian, east + self.meridian, south, north)
        seconds = abs(step.end - step.start)
        while True:
            reach = 1.5 * self.top_speed * seconds + 8 * math.sqrt(2 * self.diffusivity * seconds)
            needed = widen(cloud, reach).within(self.domain)
            if self.scene is not None and abs(step.end) <= self.until and needed.within(self.box) == needed:
                return self.scene
            self.box, self.until = self._plan(widen(cloud, 2 * reach), abs(step.start), seconds)
            self.scene = None
            self.scene = self._load(*sorted([step.start, math.copysign(self.until, self.duration)]))
            self.top_speed = self.scene.flow.top_speed()
            if self.given_step is None:
                longest = default_step(self.forcing, self.top_speed, max(-south, north))
                self.scene, self.step = replace(self.scene, longest_step=longest), min(self.step, longest)

    def _plan(self, near: Box, now: float, seconds: float) -> tuple[Box, float]:
        """Where and until when to load: for a leg or, once the particles have spread far, for part of one."""
        leg, usual = self.leg, usual_values(self.forcing)
        while True:
            until = min(now + max(leg, seconds) * (1 + 1e-9), abs(self.duration))
            box = widen(near, self.forcing.model.usual_speed * (until - now)).within(self.domain)
            values = values_within(self.forcing, box, np.ptp(self.release) / SECOND + until - now)
            if values <= 2 * usual or leg <= seconds or leg < 1:
                break
            leg /= 2
        if values > MOST_OVER_USUAL * usual:
            raise InputError(
                f"The run needs {values:,.0f} values of the fields at once ({4 * values / 1e9:,.1f} GB), over {box}; "
                f"the limit is {MOST_OVER_USUAL * usual:,.0f}. Use coarser fields, or a smaller box of them."
            )
        return box, until

    def _load(self, early: float, late: float) -> Scene:
        forcing, model = self.forcing, self.forcing.model
        span = self.release[0] + math.floor(early) * SECOND, self.release[-1] + math.ceil(late) * SECOND
        fields: dict[str, Field] = {}
        flooded = None
        for predictor, source in forcing.sources.items():
            whole = forcing.lattice_for(source).near(self.box.centre)
            lattice = whole.piece(self.box, model.halo + forcing.geography.halo(whole), model.stride)
            clock = forcing.base.clock if model.spacing else source.clock
            knots = clock.around(span[0], span[1] + round(model.lookahead) * SECOND)
            if clock is source.clock:
                values = source.read(lattice, clock.frames[knots])
            else:
                values = source.read_at(lattice, clock.knots[knots], clock.step)
            if source is forcing.mask and whole.spacing == source.lattice.spacing:
                dry = np.isnan(values[:, 0])
                flooded = Flooded(lattice, dry.any(axis=0) & ~dry.all(axis=0))
            if not model.adapts and np.isnan(values).all(axis=(2, 3)).any():
                self._refuse_empty_frames(source, span)
            seconds = (clock.knots[knots] - self.release[0]) / SECOND
            field = to_field([values], seconds, to_grid([lattice], self.meridian)).to(self.device)
            fields[predictor] = forcing.geography.to_the_shore(field, lattice)
            if model.adapts:
                spans = (np.column_stack([clock.opens, clock.closes]) - self.release[0]) / SECOND
                fields[predictor] = replace(fields[predictor], spans=tuple(map(tuple, spans.tolist())))
        flow = model.flow(fields)
        if self.errors is not None:
            flow = Perturbed(flow, self.errors)
        return Scene(flow, forcing.geography.coast(self.box, self.domain, span, self.meridian, self.device, flooded))

    def _refuse_empty_frames(self, source: Source, span: tuple[np.datetime64, np.datetime64]) -> None:
        """A frame that is NaN everywhere is a gap in the record, which only shows once it is read."""
        clock, length = source.clock, round(self.duration) * SECOND
        start, end = np.sort([self.release, self.release + length], axis=0)
        bounds = np.concatenate([clock.opens[:1] - SECOND, clock.knots, clock.closes[-1:] + SECOND])
        for knot in range(len(clock.knots))[clock.around(*span)]:
            runs = np.flatnonzero((start < bounds[knot + 2]) & (end > bounds[knot]))
            if runs.size and source.is_empty(clock.frames[knot]):
                lack = f"has a gap: its frame of {spell(clock.stamps[clock.frames[knot]])} is all NaN"
                raise source.refusal(lack, start[runs[0]], end[runs[0]])
