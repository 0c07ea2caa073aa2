"""What counts as a gap in time."""

import numpy as np

# Months differ in length by a tenth; one missing record doubles a step.
SLACK = 1.5
# A longer step is a new cadence, rather than missing records, only if it lasts this many steps
# and is at most this many times the step before it (hourly to 6-hourly forecasts).
STEPS_OF_A_CADENCE = 2
LARGEST_SLOWING = 6


def find_gaps(times: np.ndarray) -> list[tuple[np.datetime64, np.datetime64]]:
    """The stamps on either side of each gap in ascending `times`.

    A step is a gap if it is over 1.5 times the usual one. The usual step may change, as in a forecast that
    goes from hourly to 3-hourly or an archive that goes from 3-hourly to hourly, but only one way: a stretch
    of long steps with shorter ones on both sides is missing records. Two stamps alone never show a gap.
    """
    steps = np.diff(times) / np.timedelta64(1, "s")
    if steps.size < 2:
        return []
    shortest_before = np.minimum.accumulate(steps)
    shortest_after = np.minimum.accumulate(steps[::-1])[::-1]
    gap = steps > SLACK * np.maximum(shortest_before, shortest_after)

    # What is left is a staircase that falls to the shortest step and rises again: judge each stair.
    kept = np.flatnonzero(~gap)
    changes = np.abs(np.diff(np.log(steps[kept]))) > np.log(SLACK) - 1e-9
    stairs = np.split(kept, np.flatnonzero(changes) + 1)
    finest = int(np.argmin([steps[stair].min() for stair in stairs]))
    for outward in (stairs[finest + 1 :], stairs[:finest][::-1]):
        usual = np.median(steps[stairs[finest]])
        for stair in outward:
            step = np.median(steps[stair])
            if step <= SLACK * usual:
                continue
            if stair.size >= STEPS_OF_A_CADENCE and step <= LARGEST_SLOWING * usual:
                usual = step
            else:
                gap[stair] = True
    return [(times[i], times[i + 1]) for i in np.flatnonzero(gap)]
