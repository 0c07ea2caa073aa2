# @package _global_
defaults:
  - fusion_all
  - _self_

inputs:
  predictors: [mercator.ssc, globcurrent.ssc, copernicus_wind.wind]
