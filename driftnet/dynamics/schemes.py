"""Explicit Runge-Kutta schemes in which each stage starts from the slope of the one before."""

from typing import NamedTuple


class Scheme(NamedTuple):
    nodes: tuple[float, ...]
    """How far into the step each stage looks."""
    weights: tuple[float, ...]


SCHEMES = {
    "rk4": Scheme((0.0, 0.5, 0.5, 1.0), (1 / 6, 1 / 3, 1 / 3, 1 / 6)),
    "midpoint": Scheme((0.0, 0.5), (0.0, 1.0)),
}
