# @package _global_
# Set your cluster's own with hydra.launcher.partition=..., .account=..., .gpus_per_node=...
defaults:
  - override /hydra/launcher: submitit_slurm

queued: true
hydra:
  mode: MULTIRUN
  launcher:
    name: driftnet
    nodes: ${oc.select:trainer.num_nodes,1}
    tasks_per_node: ${trainer.devices}  # Lightning needs a task for each device.
    cpus_per_task: 4
    timeout_min: 240
    max_num_timeout: 20  # A job that runs out of time is queued again, and resumes.
