"""Matching the fields that a user gives to the predictors that a model needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from driftnet.data.lattice import Box, Lattice
from driftnet.data.source import Source, mask_source, quantities_in
from driftnet.errors import InputError
from driftnet.io.fields import open_fields
from driftnet.models.base import VelocityModel, quantity_of
from driftnet.models.linear import Linear

CURRENTS = ("ssc", "geo", "ssh")
# A start on the last node is inside, whatever rounding did to either.
EDGE_DEGREES = 1e-9


def sources_of(fields: Any) -> list[Source]:
    """Every quantity in one Dataset, a list of them or `{product: Dataset}`."""
    if isinstance(fields, dict):
        named = list(fields.items())
    else:
        named = [("", item) for item in (fields if isinstance(fields, list | tuple) else [fields])]
    opened = [(product, open_fields(item)) for product, item in named]
    sources = [Source(data, quantity, product) for product, data in opened for quantity in quantities_in(data)]
    if not sources:
        raise InputError("No fields were given. Pass what open_fields returns.")
    return sources


def physical_model(sources: Sequence[Source], windage: float) -> Linear:
    """Current + `windage` x wind. Without `ssc` the current is `geo`, or else the geostrophy of `ssh`."""
    current = next((q for q in CURRENTS if any(source.quantity == q for source in sources)), None)
    if current is None:
        held = ", ".join(source.label for source in sources)
        raise InputError(f"The fields hold no current ({', '.join(CURRENTS)}), only {held}. Add a current.")
    return Linear([current, "wind"], [1.0, windage]) if windage else Linear([current])


def find_source(predictor: str, sources: Sequence[Source], sole: bool = True) -> Source | None:
    """The source of that name or, for a model's `sole` predictor of a quantity, the only source of it."""
    quantity = quantity_of(predictor)
    same = [source for source in sources if source.quantity == quantity]
    if quantity == "ssc" and not same and sole:
        same = [source for source in sources if source.quantity == "geo"]
    named = [source for source in same if source.name == predictor and source.product]
    if not named and len(same) > 1 and (sole or not all(source.product for source in same)):
        raise InputError(
            f"There are {len(same)} sources of {predictor}: {'; '.join(source.label for source in same)}. "
            "Give only one, or name them by product: fields={'name': dataset, ...}."
        )
    return next(iter(named or (same if sole else [])), None)


@dataclass(frozen=True)
class Forcing:
    """A model with a source for each predictor, and the source that says where land is."""

    model: VelocityModel
    sources: Mapping[str, Source]
    mask: Source

    @classmethod
    def of(cls, model: VelocityModel, sources: Sequence[Source]) -> "Forcing":
        quantities = [quantity_of(predictor) for predictor in model.predictors]
        found = {p: find_source(p, sources, quantities.count(quantity_of(p)) == 1) for p in model.predictors}
        if lacking := [predictor for predictor, source in found.items() if source is None]:
            held = ", ".join(source.name for source in sources)
            raise InputError(f"The run needs {', '.join(lacking)}, but the fields hold {held}. Add what it lacks.")
        used = {predictor: source for predictor, source in found.items() if source is not None}
        # Among currents, one that the model uses comes first.
        return cls(model, used, mask_source([*used.values(), *sources]) or next(iter(used.values())))

    @property
    def base(self) -> Source:
        """The first predictor, whose grid and clock a gridded model puts the others on."""
        return self.sources[self.model.predictors[0]]

    def lattice_for(self, source: Source) -> Lattice:
        """The whole lattice on which the model takes `source`."""
        return self.base.lattice.respaced(self.model.spacing) if self.model.spacing else source.lattice

    @property
    def centre(self) -> float | None:
        """A longitude within the domain, or None if that goes round the globe."""
        bounded = (s.lattice for s in (self.mask, *self.sources.values()) if not s.lattice.lon.periodic)
        smallest = min(bounded, key=lambda lattice: lattice.box.east - lattice.box.west, default=None)
        return None if smallest is None else smallest.centre

    @property
    def domain(self) -> Box:
        """Where every source has nodes, in the turn of the globe of `centre`."""
        boxes = (s.lattice.near(self.centre or 0).box for s in (self.mask, *self.sources.values()))
        return reduce(Box.within, boxes).widened(EDGE_DEGREES, EDGE_DEGREES)
