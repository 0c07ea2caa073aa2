# @package _global_
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      experiment: fusion_era5,fusion_oscar,fusion_globcurrent,fusion_mercator_wind,fusion_three,fusion_mlp,fusion_all
