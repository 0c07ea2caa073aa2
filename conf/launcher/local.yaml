# @package _global_
# Jobs in processes of their own on this machine, through submitit.
defaults:
  - override /hydra/launcher: submitit_local

hydra:
  mode: MULTIRUN
  launcher:
    timeout_min: 10080
  sweeper:
    max_batch_size: 2  # Jobs at once.
  job:
    env_set:
      OMP_NUM_THREADS: "1"
