"""A fetch in a process of its own: python -m tests.io.fetch.child JSON."""

import json
import os
import sys
from pathlib import Path

from pytest import MonkeyPatch

from driftnet import InputError
from driftnet.io.fetch import Product, Request, fetch, plan
from tests.io.fetch.isolation import isolate

if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    refused = isolate(MonkeyPatch(), os.environ["HOME"])
    products = [Product(**keys) for keys in job["products"]]
    try:
        fetch(plan(products, Request(**job["request"]), Path(job["root"])))
    except InputError as error:
        sys.exit(f"Tried to reach {refused}" if refused else str(error))
