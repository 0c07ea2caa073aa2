# @package _global_
# Your own drifters and products.
defaults:
  - override /data: files
  - override /model: linear_complex

benchmark: fusion
data:
  stand_in: {drifters: 22, seed: 0}
