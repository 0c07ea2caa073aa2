# @package _global_
# The patch, width and kernel of the authors' 2024 release, with a step of the recurrence for each position.
defaults:
  - convlstm
  - _self_

model: {patch: 48, dilation: 1, hidden: 48, kernel: 7, maps: 1}
epochs: 100
fit: {learning_rate: 0.001, batch_size: 32, workers: 4}
