"""`driftnet predict`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from driftnet.cli.inputs import open_products
from driftnet.data.times import SECOND, as_duration, as_interval, as_times
from driftnet.dynamics.schedule import Schedule
from driftnet.errors import InputError
from driftnet.forecast.areas import in_words, records_at, search_areas
from driftnet.forecast.outputs import check_outputs, write_output
from driftnet.forecast.outputs.content import Forecast
from driftnet.forecast.regions import FEWEST_MEMBERS
from driftnet.forecast.simulate import MOST_STEPS, forcing_for, simulate
from driftnet.io.tracks.starts import open_starts
from driftnet.io.tracks.table import Options
from driftnet.progress import note
from driftnet.training.checkpoint import load_model

# For an ensemble with nothing else to spread it: about what goes unresolved on a grid of a few kilometres.
USUAL_DIFFUSIVITY = 10.0
MOST_LINES = 40


def read_starts(points: Sequence[str], file: Path | None, time: str | None, options: Mapping[str, Any]) -> pd.DataFrame:
    if bool(points) == (file is not None) or (points and time is None):
        raise InputError("Give either --start LON,LAT with --time, or --starts FILE.")
    when = None if time is None else as_times(time, "--time")[0]
    if file is not None:
        settings = {key: value for key, value in options.items() if key in Options.__dataclass_fields__}
        return open_starts(file, when, Options(**settings))
    places = [numbers(point, "--start", "LON,LAT") for point in points]
    return pd.DataFrame(places, columns=["lon", "lat"]).assign(id=np.arange(len(places)).astype(str), time=when)


def numbers(text: str, flag: str, form: str) -> list[float]:
    try:
        if len(values := [float(part) for part in text.split(",")]) == len(form.split(",")):
            return values
    except ValueError:
        pass
    raise InputError(f"{flag} {text}: write {form} in decimal degrees, with points and no letters.")


def predict(
    fields: Sequence[str],
    for_fields: Mapping[str, Any],
    starts: pd.DataFrame,
    checkpoint: Path | None,
    at: Sequence[str],
    outputs: Sequence[Path],
    overwrite: bool,
    **run: Any,
) -> None:
    """`run` holds the keywords of `simulate`."""
    check_outputs(outputs, overwrite)
    duration, every = as_duration(run["duration"], "--duration"), as_interval(run["output_step"], "--output-step")
    if at and run["members"] < FEWEST_MEMBERS:
        raise InputError(f"--at asks for search areas, which need --members {FEWEST_MEMBERS} or more.")
    if at and abs(duration) / every < MOST_STEPS:
        records_at(Schedule(duration / SECOND, np.inf, every / SECOND).records().round().astype(int) * SECOND, at)
    model = None if checkpoint is None else load_model(checkpoint)
    if run["members"] > 1 and run["diffusivity"] is None and (model is None or model.spread is None):
        note(
            f"There is no learned spread, so members diffuse at {USUAL_DIFFUSIVITY:g} m²/s (--diffusivity). Their "
            "regions leave out the errors of the fields, which are often far larger."
        )
        run["diffusivity"] = USUAL_DIFFUSIVITY

    products = open_products(fields, for_fields, model.provenance.get("depth_m", 0.0) if model else 0.0)
    forcing = forcing_for(products, model, run["windage"], run["stokes"])
    used = {source.quantity for source in forcing.sources.values()}
    for quantity, flag in {"wind": "--windage 0.03", "stokes": "--stokes 1"}.items():
        if model is None and quantity not in used and any(f"{quantity}_u" in data for _, data in products):
            note(f"The fields hold {quantity}, which is not used. Add it with, for example, {flag}.")
    result = simulate(products, starts.lon, starts.lat, starts.time, model=model, ids=starts.id, **run)
    areas = search_areas(result, at) if run["members"] >= FEWEST_MEMBERS and duration else []
    print(*in_words(result, areas, MOST_LINES), sep="\n", flush=True)
    forecast = Forecast(result, areas, forcing.mask)
    for path in outputs:
        write_output(forecast, path)
        note(f"Wrote {path}")
