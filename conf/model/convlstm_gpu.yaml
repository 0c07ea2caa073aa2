# @package _global_
# The width and kernel of the authors' 2024 release, with a step of the recurrence for each position.
defaults:
  - convlstm
  - _self_

model: {hidden: 48, kernel: 7, maps: 1}
epochs: 100
fit: {learning_rate: 0.001, workers: 4}
