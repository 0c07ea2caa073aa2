"""The shipped product files, with every address turned to a local one."""

from pathlib import Path
from urllib.parse import urlsplit

import yaml

from driftnet.io.fetch import Product

CHECKOUT = Path(__file__).parents[3]
FILES = sorted((CHECKOUT / "conf" / "product").glob("*.yaml"))


def config(name, server=None, /, **changes):
    keys = yaml.safe_load((CHECKOUT / "conf" / "product" / f"{name}.yaml").read_text())
    for key in {"url", "login_url"} & set(keys):
        # Without a server the address has no scheme or host, so nothing can be sent to it.
        keys[key] = (server.url if server else "") + (urlsplit(keys[key]).path or "/")
    return keys | changes


def product(name, server=None, **changes):
    return Product(**config(name, server, **changes))


def visible(root):
    """The names of the files that a reader given `root` would find."""
    paths = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    return sorted(path.name for path in paths if not any(part.startswith(".") for part in path.parts))
