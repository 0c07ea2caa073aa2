name: copernicus_wind
title: Copernicus Marine 10 m wind, corrected with scatterometers (WIND_GLO_PHY_L4_MY_012_006)
provider: marine_grids
datasets:  # Earlier years are on another grid: see copernicus_wind_early.
  - {id: cmems_obs-wind_glo_phy_my_l4_0.125deg_PT1H, start: "2007-01-11", end: "2026-03-31"}
  - {id: cmems_obs-wind_glo_phy_nrt_l4_0.125deg_PT1H, start: "2026-04-01"}
variables: [eastward_wind, northward_wind]
resolution: 0.125
step: 1h
terms: Copernicus Marine Service licence (free account; credit the service and cite the product's DOI)
