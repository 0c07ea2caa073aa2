"""The same as `driftnet train`."""

import sys

from driftnet.cli.main import as_process

if __name__ == "__main__":
    as_process(["train", *sys.argv[1:]])
