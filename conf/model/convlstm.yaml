# @package _global_
# The published DriftNet, in a size for CPUs.
model:
  name: convlstm
  patch: 48
  dilation: 1  # Cells between the patch's nodes.
  hidden: 8
  kernel: 3
  maps: 4  # Positions from each step of the recurrence.

epochs: 10
fit:
  learning_rate: 0.01
  betas: [0.5, 0.999]
  batch_size: 32
  workers: 0
  scheme: midpoint
