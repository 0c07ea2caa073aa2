"""Users' text in pages and spreadsheets, where it must stay text."""

import re
import unicodedata
from pathlib import Path
from typing import Any


def page(template: Path, **content: Any) -> str:
    """The HTML template filled in, with every value escaped."""
    from jinja2 import Template

    return Template(template.read_text(encoding="utf-8"), autoescape=True, trim_blocks=True).render(content)


def as_text(cell: str) -> str:
    """The cell with an apostrophe before it, if a spreadsheet would run it as a formula."""
    try:
        float(cell.removesuffix("%"))
    except ValueError:
        return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
    return cell


def as_id(text: str) -> str:
    """One spelling of an id: accents composed, plain spaces, and none of the apostrophe that `as_text` adds."""
    spaced = re.sub("[\0\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]", " ", text).strip()
    return unicodedata.normalize("NFC", re.sub(r"^'+(?=[=+\-@\t\r])", "", spaced).strip())
