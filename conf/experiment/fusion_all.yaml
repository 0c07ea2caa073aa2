# @package _global_
# The data-fusion paper's set-up, with all its predictors.
defaults:
  - override /region: north_atlantic
  - override /data: fusion_paper
  - override /split: drifter
  - override /model: linear

benchmark: fusion
inputs:
  predictors: [mercator.ssc, globcurrent.ssc, oscar.ssc, oscar.geo, copernicus_wind.wind, era5.wind]
  baseline: [mercator.ssc, copernicus_wind.wind]
split:
  shares: [0.86, 0.07, 0.07]  # The paper holds out 12 of 173; closed-form models fit on all the others.
data:
  stand_in: {drifters: 50, seed: 0}
