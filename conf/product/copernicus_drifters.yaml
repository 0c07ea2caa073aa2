name: copernicus_drifters
title: Copernicus Marine drifters, delayed mode (INSITU_GLO_PHY_UV_DISCRETE_MY_013_044)
provider: marine_drifters
datasets:
  - {id: cmems_obs-ins_glo_phy-cur_my_drifter_PT1H, start: "1993-01-01"}
variables: [EWCT, NSCT]
step: 1h
terms: Copernicus Marine Service licence (free account; credit the service and cite the product's DOI)
