"""Time and peak memory of a search off Elba, as whole processes, for each output and as the members grow in number.

    python benchmarks/search.py FOLDER

FOLDER holds currents/ and wind/ of May 2014. A person in the water drifts for 48 h, with the default spread.
"""

import sys
import tempfile
from pathlib import Path

from processes import DRIFTNET, measured

COUNTS = (1_000, 10_000, 100_000)
OUTPUTS = {
    ".png and .html": ["--out=a.png", "--out=a.html"],
    ".png and .html, with `--coast grid`": ["--out=a.png", "--out=a.html", "--coast=grid"],
    ".gpx and .kml": ["--out=a.gpx", "--out=a.kml"],
    "the grid and the shores": ["--grid=a.nc", "--shores=a.csv"],
}
FROM_PYTHON = """
import sys, driftnet
fields = [driftnet.open_fields(f"{sys.argv[1]}/{name}") for name in ("currents", "wind")]
result = driftnet.simulate(fields, 9.92, 42.85, "2014-05-17T06", "48h", object="PIW-1", members=int(sys.argv[2]))
for name in ("a.png", "a.html"):
    driftnet.write(result, name, overwrite=True)
"""


def main(fields: Path, folder: Path) -> None:
    search = [DRIFTNET, "predict", f"--fields={fields / 'currents'}", f"--fields={fields / 'wind'}", "--overwrite"]
    search += ["--start=9.92,42.85", "--time=2014-05-17T06:00", "--duration=48h", "--object=person-in-water"]
    commands = {f"`predict`, to {name}": [*search, *flags, "--members"] for name, flags in OUTPUTS.items()}
    commands["Python, to .png and .html"] = [sys.executable, "-c", FROM_PYTHON, fields]
    print("| Members |", " | ".join(f"{count:,}" for count in COUNTS), "|\n|---" + "|--:" * len(COUNTS) + "|")
    for name, command in commands.items():
        print(f"| {name} |", " | ".join(str(measured(folder, *command, str(count))) for count in COUNTS), "|")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).absolute(), Path(temporary))
