"""The words in which every output speaks of regions, shores and fates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftnet.data.times import spell
from driftnet.forecast.areas import Area
from driftnet.forecast.ensembles import Fate, Shares
from driftnet.io.positions import format_position

KM_PER_NAUTICAL_MILE = 1.852


@dataclass(frozen=True)
class Wording:
    probabilities: bool
    """If not, a percentage is only a share of the members."""
    backward: bool
    units: str
    """Of the amount."""

    @property
    def key(self) -> str:
        """What a file calls a share of the members."""
        return "probability" if self.probabilities else "share_of_members"

    @property
    def measure(self) -> str:
        return "chance" if self.probabilities else "share of the members"

    def fate(self, fate: Fate) -> str:
        if self.backward:
            return ("afloat", "from a shore", "from beyond the fields", "already found")[fate]
        return ("afloat", "ashore", "beyond the fields", "not yet released")[fate]

    def fates(self, shares: Shares) -> str:
        parts = (f"{share:.1%} {self.fate(fate)}" for fate, share in zip(Fate, shares, strict=True) if share)
        return f"{self.measure}: {', '.join(parts)}"

    def level(self, level: float) -> str:
        return f"{level:.0%} region" if self.probabilities else f"region with {level:.0%} of the members afloat"

    def title(self, area: Area) -> str:
        return f"{self.level(area.level)} at {spell(area.time)} UTC"

    def size(self, area: Area) -> str:
        return f"{_rounded(area.km2)} km² ({_rounded(area.km2 / KM_PER_NAUTICAL_MILE**2)} NM²)"

    def region(self, area: Area) -> str:
        shares = Shares(area.afloat, area.ashore, area.beyond, area.unreleased)
        overall = f"; so {area.level * area.afloat:.0%} inside" if area.afloat < 1 else ""
        return f"{self.size(area)}; {self.fates(shares)}{overall}"

    def rectangle(self, area: Area) -> str:
        corners, length, width, bearing = area.rectangle
        sides = " x ".join(_rounded(km / KM_PER_NAUTICAL_MILE) for km in (length, width))
        places = ", ".join(format_position(*corner) for corner in corners)
        return f"rectangle of {sides} NM along {bearing:03.0f}°T, with corners {places}"

    def no_region(self, shares: Shares) -> str:
        cause = "too much is beyond the fields" if shares.mostly_lost else "too few members are afloat"
        return f"no region, as {cause}; {self.fates(shares)}"

    def shore(self, row: Mapping[Any, Any]) -> str:
        """Of a row of `beaching`."""
        first, median = (spell(np.datetime64(row[key])) for key in ("first", "median"))
        place = f"near {row['lon']:.3f}, {row['lat']:.3f} ({format_position(row['lon'], row['lat'])})"
        if self.backward:
            return f"{self.portion(row)} from the source shore {place}: left by {first}, half after {median}"
        return f"{self.portion(row)} beach {place}: first {first}, half by {median}"

    def portion(self, row: Mapping[Any, Any]) -> str:
        share = f"{row['chance']:.1%}" if row["chance"] >= 0.001 else "under 0.1%"
        if not self.probabilities:
            share += " of the members"
        if row.get("amount") is None:
            return share
        amount = f"{_rounded(row['amount'])} {self.units}"
        return f"{share} ({amount.strip()})"


def _rounded(value: float) -> str:
    """To about three figures, with no exponent."""
    return f"{value:,.0f}" if value >= 100 else np.format_float_positional(value, 3, fractional=False, trim="-")
