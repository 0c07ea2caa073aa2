defaults:
  - config
  - _self_

runs: null  # A folder or glob of finished runs, or a list of them.
checkpoint: null  # A model to score on the experiment's data instead.

hydra:
  output_subdir: null
  run:
    dir: evaluations/${now:%Y-%m-%d_%H-%M-%S-%f}
