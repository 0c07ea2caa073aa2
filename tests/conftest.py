import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    """The folder of real sample files, which are no part of the project."""
    folder = os.environ.get("DRIFTNET_SAMPLES")
    if not folder or not Path(folder).is_dir():
        pytest.skip("DRIFTNET_SAMPLES does not name a folder of real files")
    return Path(folder).absolute()
