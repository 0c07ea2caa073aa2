"""Which particles share their fields, and for how long."""

import math
from collections.abc import Iterator

import numpy as np

from driftnet.data.groups import halve_down_to, split_while_cheaper
from driftnet.data.lattice import Box
from driftnet.data.times import SECOND
from driftnet.dynamics.pole import POLAR_STEPS_BEYOND
from driftnet.dynamics.schedule import BLOCK_S
from driftnet.forecast.field_windows import default_step, load_budget, load_interval_s, values_within
from driftnet.forecast.forcing import Forcing
from driftnet.forecast.particles import Particles, RunConfig
from driftnet.io.memo import MAX_BYTES

# A step's arrays stay in the processor's cache up to about this many particles.
GROUP_PARTICLES = 65_536
# Particles that are scattered over so many nodes each read their own, and those stay in it for only so many.
SCATTERED_GROUP_PARTICLES, SCATTERED_NODES = 16_384, 1_000_000
# A GPU needs this many to be kept busy.
GPU_GROUP_PARTICLES = 4_000_000
# Costs are in usual loads. These are of starting a group, and of one step of one particle.
GROUP_OVERHEAD, STEP_COST = 0.05, 1e-7
# A step costs as much as that of so many particles, however few it moves. One over a pole costs so many usual ones.
STEP_OVERHEAD_PARTICLES, POLAR_STEP_COST = 2000, 8
# To guess the step before the fields are loaded, in m/s.
LIKELY_TOP_SPEED = 2.0
SEAM_BINS = 72


def middle_longitude(forcing: Forcing, lon: np.ndarray) -> float:
    """On a global grid the seam goes opposite this, in the widest gap between the particles."""
    if forcing.centre is not None:
        return forcing.centre
    (taken,) = np.bincount((lon % 360 * (SEAM_BINS / 360)).astype(int) % SEAM_BINS).nonzero()
    gaps = np.diff(taken, append=taken[0] + SEAM_BINS)
    if gaps.max() == 1:
        return 0.0
    return float(taken[gaps.argmax()] + 0.5 + gaps.max() / 2) * 360 / SEAM_BINS % 360 - 180


def _remembered_s(forcing: Forcing) -> float:
    """Half of the time over which whole frames can be kept: one half is for a leg, and one for a cohort's releases."""
    sizes = np.array([4 * part.lattice.count * len(part.data) for part in forcing.parts])
    bytes_a_second = (sizes / [part.clock.step_s for part in forcing.parts]).sum()
    return max(float((MAX_BYTES - 2 * sizes.sum()) / bytes_a_second / 2), 2 * forcing.frame_step_s)


def leg_seconds(forcing: Forcing, run: RunConfig, max_records: float) -> float:
    """How long groups stay together. Where it can, a leg ends with a block of steps."""
    seconds = min(load_interval_s(forcing, math.inf), _remembered_s(forcing), max_records * run.output_step)
    unit = BLOCK_S if seconds >= BLOCK_S else default_step(forcing, 0.0, 0.0)
    return max(seconds // unit * unit, unit, min(run.step or 0.0, run.output_step))


def cohorts(forcing: Forcing, starts: Particles, rows: np.ndarray) -> Iterator[np.ndarray]:
    """`rows` in sets that take the same error model, and are released near enough in time to share what is read."""
    if not rows.size:
        return
    seconds = (starts.time[rows] - starts.time[rows].min()) / SECOND
    errors = 0 if starts.error_model is None else starts.error_model[rows]
    kinds = seconds // _remembered_s(forcing) * (np.max(errors) + 1) + errors
    order = np.argsort(kinds, kind="stable")
    yield from np.split(rows[order], np.flatnonzero(np.diff(kinds[order])) + 1)


def groups(forcing: Forcing, afloat: Particles, run: RunConfig, leg_s: float) -> Iterator[np.ndarray]:
    """Rows of particles that are near in place and time, each by release and then from south to north."""
    lon = afloat.lon
    lat = afloat.lat
    seconds = (afloat.time - afloat.time.min()) / SECOND
    leg_s = min(leg_s, abs(run.schedule.duration))
    limit = load_budget(forcing)

    def cost(group: np.ndarray) -> float:
        box = Box.around(lon[group], lat[group]).padded(forcing.model.typical_speed * leg_s)
        releases = np.ptp(seconds[group])
        # A group that is too large for one load takes several, and reads the frames between them twice.
        repeated, values = (values_within(forcing, box, releases + each) / limit for each in (0.0, leg_s))
        loading = (values + repeated * max(values - 1, 0)) * max(repeated, 1) ** 2
        stepping = STEP_COST * _steps(forcing, run, box, leg_s) * (STEP_OVERHEAD_PARTICLES + len(group))
        return GROUP_OVERHEAD + loading + stepping

    places = np.stack([seconds, lon, lat])
    for group in split_while_cheaper(np.arange(len(lon)), places, cost):
        for part in halve_down_to(_max_particles(forcing, lon[group], lat[group]), group, places, cost):
            yield part[np.lexsort([lat[part], seconds[part]])]


def _max_particles(forcing: Forcing, lon: np.ndarray, lat: np.ndarray) -> int:
    if forcing.model.device.type != "cpu":
        return GPU_GROUP_PARTICLES
    nodes = sum(forcing.nodes_within(part, Box.around(lon, lat)) for part in forcing.parts)
    return SCATTERED_GROUP_PARTICLES if nodes > max(SCATTERED_NODES, len(lon)) else GROUP_PARTICLES


def _steps(forcing: Forcing, run: RunConfig, box: Box, seconds: float) -> float:
    """Cells narrow towards a pole, and the default step shortens with them."""
    poleward = min(max(-box.south, box.north), 90.0)
    cell_m = min(min(part.lattice.cell_m(poleward)) for part in forcing.parts)
    step = min(run.step or default_step(forcing, LIKELY_TOP_SPEED, cell_m), run.output_step)
    return seconds / step * (POLAR_STEP_COST if poleward > POLAR_STEPS_BEYOND else 1)
