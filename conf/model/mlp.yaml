# @package _global_
model:
  name: mlp
  width: 90
  depth: 4
  by_type: false
  position: false

epochs: 10
fit:
  learning_rate: 0.003
  batch_size: 1024
