defaults:
  - config
  - _self_

# It leaves no run folder.
hydra:
  output_subdir: null
  run:
    dir: .
