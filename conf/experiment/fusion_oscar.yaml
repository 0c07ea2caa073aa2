# @package _global_
defaults:
  - fusion_all
  - _self_

inputs:
  predictors: [oscar.ssc, oscar.geo]
