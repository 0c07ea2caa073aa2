# @package _global_
# Your own drifters and products.
defaults:
  - override /data: files
  - override /model: linear_complex

benchmark: fusion
data:
  depth: 0.0
  stand_in: {drifters: 22, seed: 0}
