# @package _global_
# The published DriftNet, in the size for CPUs that did best on validation tracks. convlstm_gpu has its patch.
model:
  name: convlstm
  patch: 16
  dilation: 2  # Cells between the patch's nodes.
  hidden: 24
  kernel: 3
  maps: 9  # Positions from each step of the recurrence.

epochs: 26
fit:
  learning_rate: 0.005
  betas: [0.5, 0.999]
  batch_size: 16
  workers: 0
  scheme: midpoint
