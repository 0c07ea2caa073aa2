# @package _global_
defaults:
  - fusion_all
  - _self_

inputs:
  predictors: [era5.wind]
