"""The same as `driftnet evaluate`."""

import sys

from driftnet.cli.main import as_process

if __name__ == "__main__":
    as_process(["evaluate", *sys.argv[1:]])
