# @package _global_
# Drifters with the products already sampled along their tracks.
defaults:
  - common@data
  - _self_
  - override /region: whole
  - override /model: linear_complex

benchmark: fusion
data:
  name: table
  path: null
  quantities: {}  # What a product is, where neither its name nor its speed tells: +data.quantities.NAME=wind
