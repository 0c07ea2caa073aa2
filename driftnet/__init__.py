"""Learn and predict drift at sea from gridded fields and drifters."""

import os
from importlib import import_module
from typing import Any

from driftnet.errors import InputError
from driftnet.imports import importing

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "beaching",
    "density_grid",
    "leeway_classes",
    "load_model",
    "open_fields",
    "open_tracks",
    "plot",
    "score",
    "search_areas",
    "simulate",
    "summary",
    "write",
]

# Torch's threads wait for each other by spinning, by default 300,000 times. Beside other work, one then spins away
# the core that the other needs, and a run takes tens of times as long. OpenMP reads this when torch is imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")

# Imported on first use, so that `driftnet --help` and the readers never wait for torch.
_HOMES = {
    "open_fields": "driftnet.io.fields",
    "open_tracks": "driftnet.io.tracks",
    "load_model": "driftnet.training.checkpoint",
    "simulate": "driftnet.forecast.simulate",
    "search_areas": "driftnet.forecast.areas",
    "beaching": "driftnet.forecast.shores",
    "density_grid": "driftnet.forecast.density",
    "summary": "driftnet.forecast.outputs.summary",
    "plot": "driftnet.forecast.outputs.picture",
    "write": "driftnet.forecast.outputs",
    "leeway_classes": "driftnet.objects",
    "score": "driftnet.evaluation.score",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'driftnet' has no attribute {name!r}")
    with importing():
        globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
