"""The steps of a run."""

import math
from collections.abc import Iterator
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
