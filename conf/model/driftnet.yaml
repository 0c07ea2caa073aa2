# @package _global_
model:
  name: driftnet
  width: 16
  latents: 4
  hidden: 16

epochs: auto  # Enough for 400 steps, but from 4 to 20.
fit:
  learning_rate: 0.01
  weight_decay: 0.01
  batch_size: 1  # Windows, each with all its tracks. Small ones come in bundles.
  workers: 0
  step: 6h
  scheme: rk4
