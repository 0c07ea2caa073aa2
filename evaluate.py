"""The same as `driftnet evaluate`."""

import sys

from driftnet.cli.main import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
