# @package _global_
defaults:
  - fusion_three
  - override /model: mlp
