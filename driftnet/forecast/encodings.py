"""A network's encoding of a whole region, kept on disk while it is calibrated and scored.

Those take many runs from the same starts. Each scattered start needs a window that is mostly halo, so it is far quicker
to encode every frame of the region once.
"""

import math
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch

from driftnet.data.lattice import Axis, Lattice
from driftnet.data.loads import Load, Window
from driftnet.data.source import Source
from driftnet.data.tensors import to_field, to_grid
from driftnet.data.times import SECOND
from driftnet.dynamics.field import AnyField
from driftnet.forecast.forcing import Forcing
from driftnet.forecast.threads import side_by_side
from driftnet.progress import progress

# A larger region would not fit in memory, a block of frames at a time.
MAX_NODES = 500_000
MIN_BLOCK_FRAMES = 8
# About so many runs use each start.
RUNS = 3
# The disk must have room for twice as much as this many bytes a node.
BYTES_A_NODE = 12

_KEPT: ContextVar[tuple[Path, dict[Any, "Encodings"]] | None] = ContextVar("encodings", default=None)


@contextmanager
def keeping_encodings() -> Iterator[None]:
    """Within the block, no model that runs may change its weights, and all run on the same fields."""
    with tempfile.TemporaryDirectory(prefix="driftnet-") as folder:
        token = _KEPT.set(_KEPT.get() or (Path(folder), {}))
        try:
            yield
        finally:
            _KEPT.reset(token)


def with_encodings(forcing: Forcing, lon: np.ndarray, lat: np.ndarray, early: np.ndarray, late: np.ndarray) -> Forcing:
    """For runs from those places, between those times. It is unchanged if their own windows cost less."""
    model, kept = forcing.model, _KEPT.get()
    if kept is None or not (model.spacing and model.has_encoding) or forcing.centre is None or forcing.geography.shore:
        return forcing
    folder, by_model = kept
    if model not in by_model:
        by_model[model] = Encodings(forcing, Path(tempfile.mkdtemp(dir=folder)))
    encodings = by_model[model]
    starts = np.unique(np.stack([lon, lat, (early - early[0]) / SECOND]), axis=1).shape[1]
    frames = (late[0] - early[0]) / forcing.base.clock.step + 2
    alone = starts * frames * min((2 * model.halo) ** 2, encodings.lattice.count)
    whole = len(encodings.missing(early, late)) * encodings.block_frames * encodings.lattice.count
    fits = encodings.lattice.count <= MAX_NODES and 2 * BYTES_A_NODE * whole < shutil.disk_usage(folder).free
    if fits and whole < RUNS * alone:
        encodings.encode(encodings.missing(early, late))
        return EncodedForcing(model, forcing.sources, forcing.geography, encodings)
    return forcing


@dataclass(frozen=True)
class EncodedForcing(Forcing):
    """Gives the model what its `encoded` made of the sources, which then need not be loaded."""

    encodings: "Encodings"

    runs_network = False
    halo = 1
    lookback = 0.0

    def loads(self, window: Window) -> dict[Source, Load]:
        return {}

    def fields(self, window: Window, loads: Mapping[Source, Load]) -> Mapping[str, AnyField]:
        return self.encodings.within(window)


class Encodings:
    """Of one model, in blocks of frames."""

    def __init__(self, forcing: Forcing, folder: Path) -> None:
        model = forcing.model
        assert model.spacing is not None
        self.forcing = forcing
        self.folder = folder
        self.clock = forcing.base.clock
        self.lattice = forcing.base.lattice.respaced(model.spacing)
        self.block_frames = max(MIN_BLOCK_FRAMES, math.ceil((model.lookback + model.lookahead) / self.clock.step_s))
        self.blocks: set[int] = set()
        self.lock = Lock()
        self.lattices: dict[str, Lattice] = {}

    def missing(self, early: np.ndarray, late: np.ndarray) -> set[int]:
        """The blocks that runs between those times need, and that are not yet encoded."""
        ends = np.searchsorted(self.clock.knots, [early, late]).clip(max=len(self.clock.knots) - 1) // self.block_frames
        return {block for first, last in np.unique(ends, axis=1).T for block in range(first, last + 1)} - self.blocks

    def within(self, window: Window) -> dict[str, AnyField]:
        knots, size = self.clock.around(*window.span), self.block_frames
        blocks = range(knots.start // size, (knots.stop - 1) // size + 1)
        # A group's window may span days between its runs.
        with self.lock:
            self.blocks.update(map(self._encode, set(blocks) - self.blocks))
        fields: dict[str, AnyField] = {}
        for name, whole in self.lattices.items():
            whole = whole.near(window.box.centre)
            part = whole.subgrid(window.box, halo=1)
            rows, columns = (slice(each[0], each[-1] + 1) for each in whole.nearest(part.lon.nodes, part.lat.nodes))
            frames = (slice(max(knots.start - block * size, 0), knots.stop - block * size) for block in blocks)
            files = (np.load(self._file(name, block), mmap_mode="r") for block in blocks)
            values = np.concatenate([file[some, :, rows, columns] for file, some in zip(files, frames, strict=True)])
            field = to_field([values], window.seconds(self.clock.knots[knots]), to_grid([part], window.meridian))
            fields[name] = field.to(window.device)
        return fields

    def encode(self, blocks: set[int]) -> None:
        with side_by_side(self._encode, sorted(blocks), shared=self.forcing.model.device.type == "cpu") as encoded:
            self.blocks.update(progress(encoded, "Encoding the fields", len(blocks)))

    @torch.inference_mode()
    def _encode(self, block: int) -> int:
        forcing, knots = self.forcing, self.clock.knots[block * self.block_frames :][: self.block_frames]
        model = forcing.model
        box = forcing.domain
        window = Window(box, (knots[0], knots[-1]), knots[0], box.centre, model.device, model.halo)
        for name, field in model.encoded(forcing.fields(window, forcing.loads(window))).items():
            origin = field.grid.origin[0, :, 0].cpu().numpy() + np.array([box.centre, 0.0])
            self.lattices[name] = Lattice(*map(Axis, origin.tolist(), field.grid.spacing, field.grid.size))
            np.save(self._file(name, block), field.values[0].cpu().numpy())
        return block

    def _file(self, name: str, block: int) -> Path:
        return self.folder / f"{name} {block}.npy"
