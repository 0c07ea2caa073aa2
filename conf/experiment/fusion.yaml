# @package _global_
# Your own drifters and products.
defaults:
  - override /data: files
  - override /model: linear_complex

benchmark: fusion
data:
  stand_in: {drifters: 50, seed: 0}
