"""The time and peak memory of a command, on Linux."""

import os
import subprocess
import sys
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

DRIFTNET = Path(sys.executable).with_name("driftnet")


class Measured(NamedTuple):
    seconds: float
    peak_gb: float
    """It counts from the memory of the calling process, which should therefore stay small."""
    said: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_gb:.2f} GB"


def measured(folder: Path, *command: str | Path) -> Measured:
    began = perf_counter()
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
        _, failed, usage = os.wait4(process.pid, 0)
    seconds, said = perf_counter() - began, (folder / "log").read_text()
    if failed:
        sys.exit(said)
    return Measured(seconds, usage.ru_maxrss * 1024 / 1e9, said)
