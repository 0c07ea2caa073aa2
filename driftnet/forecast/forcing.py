"""Matching the fields that a user gives to the predictors that a model needs."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from driftnet.data.lattice import Box
from driftnet.data.loads import GridLoad, Load, Window
from driftnet.data.source import Source, mask_source, quantities_in
from driftnet.data.sources import source_of
from driftnet.data.times import SECOND
from driftnet.dynamics.field import AnyField
from driftnet.errors import InputError
from driftnet.forecast.coasts import own_geography
from driftnet.forecast.geography import Geography
from driftnet.io.fields import open_fields
from driftnet.io.fields.names import CUSTOM, is_custom
from driftnet.io.fields.stress import stress_of
from driftnet.io.fields.units import conversion
from driftnet.models.base import VelocityModel, quantity_of

Fields: TypeAlias = xr.Dataset | Sequence[Any] | Mapping[str, Any] | str | os.PathLike[str]
"""One opened Dataset, a list of them, or `{product: Dataset}`. Each may also be what `open_fields` takes."""

# A start on the last node is inside, whatever rounding did to either.
EDGE_DEGREES = 1e-9
# With more, a model's own arithmetic is worth sharing among cores.
NETWORK_WEIGHTS = 10_000


def sources_of(fields: Fields, wanted: Sequence[str] = ()) -> list[Source]:
    """Every quantity in one Dataset, a list of them or of (product, Dataset), or `{product: Dataset}`.

    A Dataset may hold the variables of `wanted` predictors that driftnet does not know, under their own names.
    """
    if isinstance(fields, Mapping) and not isinstance(fields, xr.Dataset):
        named = list(fields.items())
    else:
        named = [
            item if isinstance(item, tuple) else ("", item)
            for item in (fields if isinstance(fields, list | tuple) else [fields])
        ]
    opened = [(product, open_fields(item, _unmarked(item, wanted))) for product, item in named]
    sources = [source_of(data, quantity, str(product)) for product, data in opened for quantity in quantities_in(data)]
    if not sources:
        raise InputError("No fields were given. Pass what open_fields returns.")
    return sources


def _unmarked(fields: Any, wanted: Sequence[str]) -> dict[str, str] | None:
    names = [quantity_of(predictor) + part for predictor in wanted for part in ("", "_u", "_v")]
    held = [name for name in names if isinstance(fields, xr.Dataset) and is_custom(name) and name in fields]
    return {name: name for name in held if CUSTOM not in fields[name].attrs} or None


def find_source(predictor: str, predictors: Sequence[str], sources: Sequence[Source]) -> Source | None:
    """The sources of that name or, if no other of the `predictors` has its quantity, all of that. Several nest."""
    product, _, quantity = predictor.rpartition(".")
    quantities = [quantity_of(each) for each in predictors]
    same = [source for source in sources if source.quantity == quantity]
    if quantity == "ssc" and "geo" not in quantities:
        geostrophic = [source for source in sources if source.quantity == "geo"]
        same = same + [source for source in geostrophic if product and source.product == product] or geostrophic
    sole = quantities.count(quantity) == 1
    if named := [source for source in same if product and source.product == product]:
        return _as_one([source for source in named if source.quantity == named[0].quantity])
    if not sole and any(not source.product for source in same):
        wanted = [each for each in predictors if quantity_of(each) == quantity]
        example = ", ".join(f"'{each.rpartition('.')[0] or 'name'}': ..." for each in wanted)
        raise InputError(
            f"The run takes {' and '.join(wanted)}, and is given {len(same)} sources of {quantity}: "
            f"{'; '.join(source.label for source in same)}. "
            f"Name them by product: fields={{{example}}}, or --fields NAME=PATH."
        )
    return _as_one(same) if sole and same else None


def _require_units(source: Source, trained: str) -> None:
    for given in (part.custom_units for part in source.parts):
        if trained and given and given != trained and not np.allclose(conversion(given, trained) or 0, (1, 0)):
            raise InputError(f"{source.label} is in {given}, and the model learned it in {trained}. Convert it first.")


def _as_one(sources: Sequence[Source]) -> Source:
    if len(sources) == 1:
        return sources[0]
    from driftnet.data.nest import NestedSource

    return NestedSource(sources)


@dataclass(frozen=True)
class Forcing:
    """A model with a source for each predictor, and where land is."""

    model: VelocityModel
    sources: Mapping[str, Source]
    geography: Geography

    @classmethod
    def of(cls, model: VelocityModel, sources: Sequence[Source]) -> "Forcing":
        found = {predictor: find_source(predictor, model.predictors, sources) for predictor in model.predictors}
        for predictor in (each for each in found if found[each] is None and quantity_of(each) == "stress"):
            winds = (source for source in sources if source.quantity == "wind")
            derived = [source_of(stress_of(wind.fields), "stress", wind.product) for wind in winds]
            found[predictor] = find_source(predictor, model.predictors, derived)
        used = {predictor: source for predictor, source in found.items() if source is not None}
        if len(used) < (1 if model.supports_missing else len(found)):
            lacking = ", ".join(p for p in found if p not in used)
            held = ", ".join(s.name for s in sources)
            raise InputError(f"The run needs {lacking}, but the fields hold {held}. Add what it lacks.")
        for predictor, source in used.items():
            if source.quantity != quantity_of(predictor):
                source.require_no_other_current()
            _require_units(source, model.provenance.get("units", {}).get(source.quantity, ""))
        # Among currents, one that the model uses comes first.
        return cls(model, used, own_geography(mask_source([*used.values(), *sources]) or next(iter(used.values()))))

    @property
    def mask(self) -> Source:
        """The source whose NaNs are land."""
        return self.geography.mask

    def covers(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """In time. With `supports_missing`, one source that does is enough."""
        covered = [source.covers(start, end) for source in self.sources.values()]
        return (np.any if self.model.supports_missing else np.all)(covered, axis=0)

    def require(self, start: np.ndarray, end: np.ndarray) -> None:
        """Refuse runs that it does not cover."""
        if self.model.supports_missing:
            covered = self.covers(start, end)
            start, end = start[~covered], end[~covered]
        for source in self.sources.values():
            source.require(start, end)

    def describe(self) -> str:
        return "; ".join(each.short_label for each in self.parts)

    @property
    def bounding(self) -> list[Source]:
        """The sources whose edges are the domain's."""
        return [self.mask] if self.model.supports_missing else [self.mask, *self.sources.values()]

    @property
    def base(self) -> Source:
        """The first predictor with time, whose grid and clock a gridded model puts the others on."""
        return min(self.sources.values(), key=lambda source: source.is_timeless)

    @property
    def parts(self) -> list[Source]:
        """The sources, with each nest taken apart."""
        return [part for source in self.sources.values() for part in source.parts]

    @property
    def frame_step_s(self) -> float:
        return min(part.clock.step_s for part in self.parts)

    @property
    def labels(self) -> dict[str, int]:
        """What a run keeps with each record, and its value beyond the fields.

        That is the predictors at hand with `supports_missing`, and for a nested predictor the part that serves.
        """
        nested = [name for name, source in self.sources.items() if len(source.parts) > 1 and not self.model.spacing]
        return ({"inputs_used": 0} if self.model.supports_missing else {}) | dict.fromkeys(nested, -1)

    @property
    def halo(self) -> int:
        """Nodes around the particles that a load must have."""
        return self.model.halo

    @property
    def lookback(self) -> float:
        """Seconds before the particles' time that a load must have."""
        return self.model.lookback

    @property
    def runs_network(self) -> bool:
        return self.model.spacing is not None or sum(each.numel() for each in self.model.parameters()) > NETWORK_WEIGHTS

    def loads(self, window: Window) -> dict[Source, Load]:
        return {source: self.load(source, window) for source in self.sources.values()}

    def fields(self, window: Window, loads: Mapping[Source, Load]) -> Mapping[str, AnyField]:
        """What the model's `flow` takes, given the window's `loads`."""
        return {predictor: loads[source].field for predictor, source in self.sources.items()}

    def nodes_within(self, source: Source, box: Box) -> float:
        if not self.model.spacing:
            return source.nodes_within(box, self.model.halo)
        return self.base.lattice.respaced(self.model.spacing).near(box.centre).subgrid(box, self.halo).count

    def load(self, source: Source, window: Window) -> Load:
        """On its own cells or, for a gridded model, on that model's lattice and the first predictor's clock."""
        model = self.model
        early, late = window.span
        window = replace(window, span=(early - round(model.lookback) * SECOND, late + round(model.lookahead) * SECOND))
        if not model.spacing:
            return source.load(window)
        lattice = window.subgrid(self.base.lattice.respaced(model.spacing), model.stride)
        clock = self.base.clock
        knots, needed = clock.around(*clock.snapped(*window.span, model.time_stride)), clock.around(early, late)
        if clock is source.clock:
            values = source.read(lattice, clock.frames[knots])
        else:
            values = source.read_at(lattice, clock.knots[knots], clock.step)
        load = GridLoad(values, lattice, clock, knots, window)
        load.field = replace(load.field, context=(needed.start - knots.start, knots.stop - needed.stop))
        return load

    @property
    def centre(self) -> float | None:
        """A longitude within the domain, or None if that goes round the globe."""
        bounded = (s.lattice for s in self.bounding if math.isfinite(s.box.west))
        smallest = min(bounded, key=lambda lattice: lattice.box.east - lattice.box.west, default=None)
        return None if smallest is None else smallest.centre

    @property
    def domain(self) -> Box:
        """Where every bounding source has nodes, in the turn of the globe of `centre`."""
        boxes = (s.box.near(self.centre or 0) for s in self.bounding)
        return reduce(Box.within, boxes).widened(EDGE_DEGREES, EDGE_DEGREES)
