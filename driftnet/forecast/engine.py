"""Running any number of particles once through time, in legs. Before each leg, those afloat are grouped anew."""

import heapq
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from driftnet.data.times import SECOND, as_timedelta
from driftnet.dynamics.coast import Status
from driftnet.dynamics.sphere import wrap
from driftnet.errors import InputError
from driftnet.forecast.cohort import Cohort, fill_to_the_end
from driftnet.forecast.encodings import with_encodings
from driftnet.forecast.forcing import Forcing
from driftnet.forecast.grouping import cohorts, groups, leg_seconds, middle_longitude
from driftnet.forecast.legs import Leg, LegOutcome, drift_leg
from driftnet.forecast.particles import Outcome, Particles, RunConfig, member_keys
from driftnet.forecast.threads import side_by_side
from driftnet.io.memo import remembering
from driftnet.io.spill import records_array, records_at_once
from driftnet.progress import progress

# Smaller groups spend their time in Python, which runs one thread at a time.
SIDE_BY_SIDE_PARTICLES = 4000
# With fewer, torch shares out only the lightest operations of a step, which costs more than it saves.
SHARED_STEP_PARTICLES = 16_384


def drift(forcing: Forcing, particles: Particles, run: RunConfig) -> Outcome:
    if run.duration < 0 and forcing.model.remember_every:
        raise InputError(
            f"A {forcing.model.name} model remembers the track so far, so it cannot run backward. "
            "Backtrack without a model, or with a linear one."
        )
    lon = particles.lon
    lat = particles.lat
    time = particles.time
    early, late = np.sort([time - as_timedelta(run.head_start), time + as_timedelta(run.duration)], axis=0)
    forcing.require(early, late)
    forcing = with_encodings(forcing, lon, lat, early, late)
    keys = member_keys(lon, lat, time, run.seed) if particles.key is None else particles.key
    starts = replace(particles, lon=wrap(lon, middle_longitude(forcing, lon)), key=keys)

    count, records = len(lon), len(run.leads)
    outcome = Outcome(
        lon=records_array(count, records, float),
        lat=records_array(count, records, float),
        status=np.full(count, Status.LEFT_DOMAIN, np.int8),
        stopped_after=np.zeros(count),
        step=np.full(count, run.output_step),
        labels={name: np.full((count, records), empty, np.int16) for name, empty in forcing.labels.items()},
    )
    inside = forcing.domain.holds(starts.lon, lat)
    fill_to_the_end(outcome.lon, np.flatnonzero(~inside), 0, wrap(lon[~inside]))
    fill_to_the_end(outcome.lat, np.flatnonzero(~inside), 0, lat[~inside])
    waiting = [Cohort(rows, starts.take(rows)) for rows in cohorts(forcing, starts, np.flatnonzero(inside))]
    seconds = leg_seconds(forcing, run, records_at_once(outcome.lon))
    legs = max(math.ceil(abs(run.schedule.duration) / seconds - 1e-9), 1)
    with remembering():
        taken = _take_legs(forcing, run, waiting, seconds, legs, outcome)
        for _ in progress(taken, "Drifting", legs * len(waiting)) if legs * len(waiting) > 1 else taken:
            pass
    return outcome


def _take_legs(
    forcing: Forcing, run: RunConfig, waiting: list[Cohort], seconds: float, legs: int, outcome: Outcome
) -> Iterator[None]:
    """Fill in the outcome, and yield after each leg of a cohort. Legs come in the order of time."""
    direction = math.copysign(1, run.duration)
    releases = ((cohort.afloat.time - np.datetime64(0, "s")) / SECOND for cohort in waiting)
    queue = sorted((float((direction * release).min()), index) for index, release in enumerate(releases))
    is_one_leg = legs * len(waiting) == 1
    while queue:
        # Cohorts whose legs begin before the next leg of any of them can run side by side.
        due: list[tuple[float, int]] = []
        next_begins = math.inf
        while queue and queue[0][0] < next_begins:
            due.append(heapq.heappop(queue))
            if waiting[due[-1][1]].legs_taken + 1 < legs:
                next_begins = min(next_begins, due[-1][0] + seconds)
        plans = [_planned(forcing, run, waiting[index], seconds, legs) for _, index in due]
        tasks = [leg for plan in plans for _, leg in plan]
        with _side_by_side(forcing, run, tasks, show=is_one_leg) as outcomes:
            for (begins, index), plan in zip(due, plans, strict=True):
                cohort = waiting[index]
                cohort.take_in(((rows, next(outcomes)) for rows, _ in plan), outcome)
                if cohort.legs_taken < legs and len(cohort.rows):
                    heapq.heappush(queue, (begins + seconds, index))
                else:
                    cohort.finish(outcome)
                yield


@contextmanager
def _side_by_side(forcing: Forcing, run: RunConfig, legs: list[Leg], show: bool) -> Iterator[Iterator[LegOutcome]]:
    """Gives their outcomes in turn."""
    particles = sum(len(leg.particles.lon) for leg in legs) / len(legs)
    with side_by_side(
        partial(drift_leg, forcing, run, show=show and len(legs) == 1),
        legs,
        shared=forcing.model.device.type == "cpu" and particles >= SIDE_BY_SIDE_PARTICLES,
        light=particles < SHARED_STEP_PARTICLES and not forcing.runs_network and run.kernels is None,
    ) as outcomes:
        yield progress(outcomes, "Drifting", len(legs)) if show and len(legs) > 1 else outcomes


def _planned(
    forcing: Forcing, run: RunConfig, cohort: Cohort, seconds: float, legs: int
) -> list[tuple[np.ndarray, Leg]]:
    """The next leg of each group of a cohort, after its rows of the outcome."""
    afloat = replace(cohort.afloat, lon=wrap(cohort.afloat.lon, middle_longitude(forcing, cohort.afloat.lon)))
    since = cohort.legs_taken * seconds
    until = since + seconds if cohort.legs_taken + 1 < legs else math.inf
    return [(cohort.rows[rows], Leg(afloat.take(rows), since, until)) for rows in groups(forcing, afloat, run, seconds)]
