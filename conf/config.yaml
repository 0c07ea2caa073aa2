# What train, evaluate, prepare and fetch share. Each has a file of its own name beside this one.
defaults:
  - _self_
  - region: ne_pacific
  - data: twin
  - inputs: ssc_ssh
  - split: time
  - model: driftnet
  - trainer: cpu
  - logger: csv
  - experiment: b1_ssc_ssh
  - override hydra/job_logging: none

name: ${hydra:runtime.choices.experiment}
benchmark: b1
seed: 0  # Of the model's weights and batches. The data and the split have their own.
release_every: 1d  # B1. The paper's 7d leaves few test dates.

paths:
  data: ${oc.env:DRIFTNET_DATA,data}

hydra:
  job:
    chdir: false
  run:
    dir: outputs/${hydra.runtime.choices.experiment}/${now:%Y-%m-%d_%H-%M-%S-%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d_%H-%M-%S}
  help:
    template: |
      Change any setting below with key=value, and choose from a group with group=name.

      $APP_CONFIG_GROUPS
      $CONFIG
