"""The steps of a run."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np


class Step(NamedTuple):
    start: float
    end: float
    remember: bool
    """Whether the flow's memory is renewed before the step."""
    record: bool
    """Whether positions are kept after it."""


AT_RELEASE = Step(0.0, 0.0, remember=False, record=False)
# A stretch keeps every step's positions, and needs the fields as far as a particle could go in it.
STRETCH_STEPS = 36
STRETCH_S = 6 * 3600.0


def stretches(steps: Iterable[Step]) -> Iterator[list[Step]]:
    """Runs of steps that the integrator takes before it looks for stops."""
    stretch: list[Step] = []
    for step in steps:
        stretch.append(step)
        if len(stretch) == STRETCH_STEPS or abs(step.end - stretch[0].start) >= STRETCH_S:
            yield stretch
            stretch = []
    if stretch:
        yield stretch


@dataclass(frozen=True)
class Schedule:
    """Seconds since release. Steps shorten so that they end on every record and renewal of memory."""

    duration: float
    """Negative to run backward."""
    step: float
    record_every: float
    remember_every: float | None = None

    def records(self) -> np.ndarray:
        """The start, every `record_every` after it, and the end."""
        return self._ticks(self.record_every)

    def __iter__(self) -> Iterator[Step]:
        records = set(self.records().tolist())
        renewals = set(self._ticks(self.remember_every).tolist()) if self.remember_every else set()
        for start, end in pairwise(sorted(records | renewals, key=abs)):
            count = max(math.ceil(abs(end - start) / self.step - 1e-9), 1)
            edges = [start + (end - start) * i / count for i in range(count)] + [end]
            for early, late in pairwise(edges):
                yield Step(early, late, early in renewals, late in records)

    def _ticks(self, every: float) -> np.ndarray:
        count = math.ceil(abs(self.duration) / every - 1e-9)
        return np.append(np.arange(count) * math.copysign(every, self.duration), self.duration)
