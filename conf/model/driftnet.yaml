# @package _global_
model:
  name: driftnet
  width: 16
  latents: 4
  hidden: 16

epochs: 4
fit:
  learning_rate: 0.01
  weight_decay: 0.01
  batch_size: 2  # Windows, each with all its tracks.
  workers: 0
  step: 6h
  scheme: rk4
