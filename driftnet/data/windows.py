"""Training batches: pieces of the fields, each with all the tracks that start in it together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.utils.data import Dataset

from driftnet.data.benchmark import Benchmark, on_disk
from driftnet.data.groups import split_while_cheaper
from driftnet.data.lattice import Box, Lattice
from driftnet.data.tensors import to_field, to_grid
from driftnet.data.times import SECOND
from driftnet.dynamics.field import Field
from driftnet.models.base import VelocityModel, quantity_of


@dataclass(frozen=True)
class Batch:
    fields: dict[str, Field]
    """By predictor, on one grid, with times counted from the release."""
    land: Bool[Tensor, "batch lat lon"]
    tracks: Float[Tensor, "batch particle obs 2"]
    observed: Bool[Tensor, "batch particle obs"]
    """False for padding, and after the end of a track that joined under way."""
    interval: float

    def to(self, device: torch.device) -> "Batch":
        fields = {name: field.to(device) for name, field in self.fields.items()}
        return Batch(fields, self.land.to(device), self.tracks.to(device), self.observed.to(device), self.interval)


class Windows(Dataset):
    """Segments grouped by start and place, so that each group shares one encoding of the fields.

    With `joining`, every other segment that is under way within a window joins it from where it then is.
    Encoding is most of a step's cost, and this gives it several times as many positions to learn from.
    With `alone`, each segment has a window of its own around its start.
    """

    def __init__(
        self, part: Benchmark, predictors: Sequence[str], halo: int, joining: bool = False, alone: bool = False
    ) -> None:
        self.part, self.predictors, self.halo, self.joining = part, predictors, halo, joining
        self.alone, self.on_disk = alone, on_disk(part.fields)
        self.tracks, self.starts = part.positions(), part.starts
        self.by_start = np.argsort(self.starts, kind="stable")
        self.sorted_starts = self.starts[self.by_start]
        currents = part.sources["ssc"]
        self.lattice, self.clock = currents.lattice, currents.clock
        self.land = currents.land(self.lattice, self.starts.min(), self.starts.min())
        dates = np.split(self.by_start, np.unique(self.sorted_starts, return_index=True)[1][1:])
        places = self.tracks[:, 0].T
        if alone:
            dates = np.split(self.by_start, len(self.by_start))
        self.groups = [
            group for date in dates for group in split_while_cheaper(date, places, lambda g: self._piece(g).count)
        ]

    def __len__(self) -> int:
        return len(self.groups)

    def __getitems__(self, indices: Sequence[int]) -> Batch:
        groups = [self.groups[index] for index in indices]
        width, height = np.max([self._piece(group).size for group in groups], axis=0).tolist()
        pieces = [self._piece(group, (width, height)) for group in groups]
        starts = [self.starts[group[0]] for group in groups]
        frames = [self.clock.around(start, start + round(self.part.duration) * SECOND) for start in starts]
        seconds, grid = (self.clock.knots[frames[0]] - starts[0]) / SECOND, to_grid(pieces)
        fields = {}
        for predictor in self.predictors:
            source = self.part.sources[quantity_of(predictor)]
            values = [source.read(piece, self.clock.frames[span]) for piece, span in zip(pieces, frames, strict=True)]
            fields[predictor] = to_field(values, seconds, grid)

        members = [self._members(group) for group in groups]
        count = max(len(tracks) for tracks, _ in members)
        tracks = np.stack([np.pad(t, [(0, count - len(t)), (0, 0), (0, 0)], mode="edge") for t, _ in members])
        observed = np.stack([np.pad(seen, [(0, count - len(seen)), (0, 0)]) for _, seen in members])
        land = np.stack([self.land[self.lattice.nearest(p.lon.nodes, p.lat.nodes[:, None])] for p in pieces])
        return Batch(fields, torch.tensor(land), torch.tensor(tracks), torch.tensor(observed), self.part.interval)

    def _box(self, group: np.ndarray) -> Box:
        return Box.around(*self.tracks[group, : 1 if self.alone else None].T)

    def _piece(self, group: np.ndarray, size: tuple[int, int] = (2, 2)) -> Lattice:
        return self.lattice.piece(self._box(group), self.halo, size=size)

    def _members(self, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Tracks on (particle, obs, 2) from the window's start, and which of their records are real."""
        start, records = self.starts[group[0]], self.tracks.shape[1]
        rows = group
        if self.joining:
            earliest = start - round(self.part.duration) * SECOND
            under_way = slice(
                self.sorted_starts.searchsorted(earliest, "right"), self.sorted_starts.searchsorted(start)
            )
            rows = np.concatenate([group, self.by_start[under_way]])
        lead, rest = np.divmod((start - self.starts[rows]) / SECOND, self.part.interval)
        obs = lead.astype(int)[:, None] + np.arange(records)
        tracks = self.tracks[rows[:, None], obs.clip(max=records - 1)]
        # A track joins if it still moves, and keeps at least half a halo inside the window.
        room = self._box(group).widened(*(self.halo / 2 * spacing for spacing in self.lattice.spacing))
        keep = room.holds(*tracks.T).all(axis=0) & (rest == 0) & (tracks[:, 0] != tracks[:, 1]).any(axis=1)
        keep[: len(group)] = True
        return tracks[keep], (obs < records)[keep]


def windows_for(model: VelocityModel, part: Benchmark, joining: bool = False) -> Windows:
    halo, shared = model.training_halo or model.halo, model.shares_encoding
    return Windows(part, model.predictors, halo, joining and shared, alone=not shared)
