name: copernicus_wind_early
title: Copernicus Marine 10 m wind, the early years at 1/4° (WIND_GLO_PHY_L4_MY_012_006)
provider: marine_grids
datasets:
  - {id: cmems_obs-wind_glo_phy_my_l4_0.25deg_PT1H, start: "1994-06-01", end: "2009-10-31"}
variables: [eastward_wind, northward_wind]
resolution: 0.25
step: 1h
terms: Copernicus Marine Service licence (free account; credit the service and cite the product's DOI)
