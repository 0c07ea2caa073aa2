defaults:
  - prepare
  - _self_

dry_run: false  # Show the plan and its size, offline, and stop.
