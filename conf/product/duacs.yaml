name: duacs
title: DUACS sea level and geostrophic currents (SEALEVEL_GLO_PHY_L4_MY_008_047)
provider: marine_grids
datasets:
  - {id: cmems_obs-sl_glo_phy-ssh_my_allsat-l4-duacs-0.125deg_P1D, start: "1993-01-01"}
variables: [adt, ugos, vgos]
resolution: 0.125
step: 24h
time_mean: false  # Each map is valid at 00:00.
terms: Copernicus Marine Service licence (free account; credit the service and cite the product's DOI)
