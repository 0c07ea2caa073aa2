"""What each particle carries with it, and how that changes along its track."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from driftnet.dynamics.sampler import Time
from driftnet.dynamics.sphere import Pairs

State: TypeAlias = Mapping[str, Tensor]
"""Named entries, so that a decoder, a leeway class and an error model each keep their own.

Those that a velocity reads lie on (batch, channel, particle).
"""


class Moment(NamedTuple):
    """Where and when entries are renewed."""

    time: Time
    position: Pairs
    age: Tensor
    """Seconds adrift, to broadcast against (batch, 1, particle)."""
    generator: torch.Generator | None


class Renewal(NamedTuple):
    """Entries that change at the start of a run and every `interval` seconds after it, and hold in between."""

    interval: float
    entries: Callable[[Moment, State], State]
