# @package _global_
# The published DriftNet, in the size for CPUs that did best on validation tracks. convlstm_gpu has its patch.
model:
  name: convlstm
  patch: 12
  dilation: 3  # Cells between the patch's nodes.
  hidden: 16
  kernel: 3
  maps: 4  # Positions from each step of the recurrence.

epochs: 20
fit:
  learning_rate: 0.02
  betas: [0.5, 0.999]
  batch_size: 16
  workers: 0
  scheme: midpoint
