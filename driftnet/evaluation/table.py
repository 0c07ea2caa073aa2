"""Scores as tables: for the terminal, Markdown and LaTeX."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from driftnet.evaluation.comparison import PAIRED, UNPAIRED, Comparison
from driftnet.evaluation.informed import LEAD_HOURS
from driftnet.evaluation.results import COEFFICIENTS, ENERGY, Results

Columns = Mapping[str, tuple[str, str]]

SCORES: Columns = {
    "separation_km": ("D (km)", ".1f"),
    "liu_index": ("Liu index", ".3f"),
    "liu_skill": ("Liu skill", ".3f"),
    "autocorrelation_error_u": ("ΔRu", ".3f"),
    "autocorrelation_error_v": ("ΔRv", ".3f"),
}
STOPS: Columns = {"beached": ("beached", ",.0f"), "left_domain": ("left", ",.0f"), "no_data": ("no data", ",.0f")}
ONE_STEP: Columns = {"velocity_rmse": ("RMSE (m/s)", ".3f")} | {
    f"{part}_{kind}_m": (f"{part} {kind.upper()} (m)", ".0f")
    for part in ("east", "north", "distance")
    for kind in ("rmse", "mae")
}
SPREAD: Columns = {
    "energy_score_km": ("energy score (km)", ".1f"),
    "coverage_50": ("in 50% region", ".1%"),
    "coverage_90": ("in 90% region", ".1%"),
    "area_90_km2": ("90% area (km²)", ",.0f"),
}
BY_LEAD: Columns = {
    f"{key}_{hours}h": (f"{title} {hours} h", form)
    for key, title, form in [
        ("liu_skill", "skill", ".3f"),
        ("coverage_90", "in 90%,", ".1%"),
        ("area_90_km2", "km²,", ",.0f"),
    ]
    for hours in LEAD_HOURS
}
NOTES = (
    "± is the standard deviation over seeds. Brackets hold paired 95% intervals from a bootstrap over drifters or "
    "periods of release. The best baseline is the one with the least D among those that need no other inputs; that of "
    "the energy score was chosen on validation. "
    "Stopped tracks are scored from where they stopped."
)


def cells(scores: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """The columns that `scores` has, as text, with the spread over seeds where it has that."""
    text = pd.DataFrame(index=scores.index)
    for key, (title, form) in columns.items():
        if key in scores:
            text[title] = _formatted(scores[key], f"{{:{form}}}")
            if f"{key}_seed_std" in scores:
                text[title] += _formatted(scores[f"{key}_seed_std"], f" ± {{:{form}}}")
    return text


def comparison_tables(comparison: Comparison, region: str) -> dict[str, pd.DataFrame]:
    """By title."""
    scores = comparison.table.loc[region].dropna(axis=1, how="all")
    models = scores[scores.seeds.notna()]
    changes = pd.DataFrame(index=models.index)
    for key in (key for key in (*PAIRED, *UNPAIRED) if f"{key}_vs_ssc_percent" in models):
        changes[f"{SCORES[key][0].removesuffix(' (km)')} vs SSC"] = _change(models, f"{key}_vs_ssc")
    changes["D vs best baseline"] = _change(models, "separation_km_vs_baseline")
    changes["best baseline"] = models.best_baseline
    if f"{ENERGY}_vs_baseline_percent" in models:
        changes["energy score vs baseline"] = _change(models, f"{ENERGY}_vs_baseline")
    tables = {
        comparison.caption(region): cells(scores, {**SCORES, "seeds": ("seeds", ".0f"), **STOPS}),
        f"Changes in {region}": changes,
        f"By lead time in {region}": cells(scores, BY_LEAD),
        f"Errors of one step in {region}": cells(scores, ONE_STEP),
        f"Ensembles in {region}, at the last lead time": _ensembles(scores),
    }
    return {title: _filled(table) for title, table in tables.items() if table.size}


def print_comparison(comparison: Comparison) -> None:
    for region in comparison.regions:
        for title, table in comparison_tables(comparison, region).items():
            print_table(title, table)
    print(NOTES, *(f"Failed or unfinished: {folder}" for folder in comparison.failed), sep="\n")


def print_results(results: Results, folder: Path) -> None:
    scores = pd.DataFrame(results.test).T.astype(float)
    run = results.run
    over = f", over {run['days'][0]:g} days" if "days" in run else ""
    columns = {**SCORES, "count": ("tracks", ",.0f"), **STOPS}
    print_table(f"Test scores of {run['experiment']}{over} ({results.caption})", cells(scores, columns))
    print_table("Ensembles at the last lead time", _ensembles(scores))
    print_table("By lead time, where `informed` and `persistence` know the tracks so far", cells(scores, BY_LEAD))
    if "days" in run:
        horizons = {}
        for days in (f"{days:g}d" for days in run["days"]):
            horizons[f"liu_skill_{days}"] = f"{days} mean", ".3f"
            horizons |= {f"liu_skill_{days}_{name}": (name + " " + days, ".3f") for name in ("median", "std")}
            horizons[f"count_{days}"] = f"segments {days}", ",.0f"
        print_table(f"Liu-Weisberg skill, {run['skill']}", cells(scores, horizons))
        print_table(f"Errors of one {run['step_s'] / 3600:g} h step", cells(scores, ONE_STEP))
        weights = pd.read_csv(folder / COEFFICIENTS).pivot(index="input", columns="fit").drop(columns="deviation")
        weights.columns = [f"{part.replace('_normalised', ' norm.')}, {fit}" for part, fit in weights.columns]
        print_table("Coefficients, or mean sensitivities", weights.map("{:+z.3f}".format))


def print_table(caption: str, text: pd.DataFrame) -> None:
    """Cells are plain text, and are never cut to the terminal's width."""
    if (text := _filled(text)).size:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
        for column, title in enumerate(["", *text.columns]):
            table.add_column(Text(title), justify="right" if column else "left")
        for row in text.itertuples():
            table.add_row(*(Text(str(cell)) for cell in row))
        Console(width=1000).print(Text(f"\n{caption}"), table)


def markdown(caption: str, text: pd.DataFrame) -> str:
    def escaped(cell: str) -> str:
        return re.sub(r"[\\`*|<>&$]|(?<!\w)_|_(?!\w)|\](?=[(\[])", r"\\\g<0>", " ".join(cell.split()))

    rows = [["", *text.columns], *text.itertuples()]
    lines = [f"| {' | '.join(map(escaped, row))} |" for row in rows]
    return "\n".join([escaped(caption), "", lines[0], "|---|" + "--:|" * text.shape[1], *lines[1:], ""])


def latex(caption: str, text: pd.DataFrame) -> str:
    """For the booktabs package."""
    heading = pd.DataFrame([[caption]]).style.format(escape="latex").hide(axis=0).hide(axis=1).to_string().strip()
    style = text.rename_axis(None).style.format(escape="latex").format_index(escape="latex")
    table = style.format_index(escape="latex", axis=1).to_latex(
        caption=heading, hrules=True, column_format="l" + "r" * text.shape[1]
    )
    # After a line break, a row that opens with a bracket would be read as an option.
    return table.replace("±", r"$\pm$").replace("Δ", r"$\Delta$").replace("²", "$^2$").replace("\n[", "\n{[}")


def _ensembles(scores: pd.DataFrame) -> pd.DataFrame:
    """Only the results of driftnet 0.1.0 have ensembles of advection."""
    return cells(scores, SPREAD).rename({"advection": "advection + random walk"})


def _formatted(values: pd.Series, form: str) -> pd.Series:
    return values.map(lambda value: "" if pd.isna(value) else form.format(value))


def _change(scores: pd.DataFrame, key: str) -> pd.Series:
    change = _formatted(scores[f"{key}_percent"], "{:+z.0f}%")
    if f"{key}_low" in scores:
        change += _formatted(scores[f"{key}_low"], " [{:+z.0f}, ") + _formatted(scores[f"{key}_high"], "{:+z.0f}]")
    return change


def _filled(text: pd.DataFrame) -> pd.DataFrame:
    return text[(text != "").any(axis=1)]
