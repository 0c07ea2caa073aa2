"""The same as `driftnet train`."""

import sys

from driftnet.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
