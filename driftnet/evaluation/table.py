"""Scores as terminal tables."""

from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from driftnet.evaluation.results import Results

COLUMNS = {
    "separation_km": ("D (km)", ".1f"),
    "liu_index": ("Liu index", ".3f"),
    "liu_skill": ("Liu skill", ".3f"),
    "autocorrelation_error_u": ("ΔR u", ".3f"),
    "autocorrelation_error_v": ("ΔR v", ".3f"),
    "count": ("tracks", ",.0f"),
    "beached": ("beached", ",.0f"),
    "left_domain": ("left", ",.0f"),
    "no_data": ("no data", ",.0f"),
}


def print_scores(caption: str, rows: Iterable[tuple[str, Mapping[str, float]]]) -> None:
    rows = list(rows)
    keys = [key for key in COLUMNS if any(key in scores for _, scores in rows)]
    cells = [[name, *(format(s[k], COLUMNS[k][1]) if k in s else "" for k in keys)] for name, s in rows]
    print_table(caption, ["", *(COLUMNS[key][0] for key in keys)], cells)


def print_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Cells are plain text, and are never cut to the terminal's width."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column, title in enumerate(header):
        table.add_column(Text(title), justify="right" if column else "left")
    for row in rows:
        table.add_row(*map(Text, row))
    Console(width=1000).print(Text(caption), table)


def print_results(results: Results) -> None:
    print_scores(f"Test scores of {results.run['experiment']} ({results.caption})", results.test.items())
