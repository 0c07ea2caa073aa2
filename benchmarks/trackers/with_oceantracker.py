"""OceanTracker on all cores, with its compiled code cached. Time spent compiling is taken off its stepping."""

import tempfile

import job
import numpy as np
from oceantracker.main import OceanTracker

lon, lat, release, duration, step = job.load()
tracker = OceanTracker()
with tempfile.TemporaryDirectory() as output:
    tracker.settings(
        run_output_dir=output,
        time_step=step,
        max_run_duration=np.ptp(release) / np.timedelta64(1, "s") + duration,
        write_tracks=False,
        use_dispersion=False,
        screen_output_time_interval=duration,
        NUMBA_cache_code=True,
    )
    reader = {"input_dir": str(job.FOLDER), "file_mask": job.FIELDS.name}
    tracker.add_class("reader", class_name="oceantracker_parts.NodeReader", **reader)
    tracker.add_class("solver", class_name="oceantracker_parts.TimedSolver")
    for time in np.unique(release):
        group = {"points": np.column_stack([lon, lat])[release == time], "start": str(time.astype("M8[s]"))}
        tracker.add_class("release_groups", name=f"at{time.astype(int)}", max_age=duration, **group)
    tracker.run()
