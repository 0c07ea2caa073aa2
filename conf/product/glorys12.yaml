name: glorys12
title: GLORYS12 reanalysis currents (GLOBAL_MULTIYEAR_PHY_001_030)
provider: marine_grids
datasets:
  - {id: cmems_mod_glo_phy_my_0.083deg_P1D-m, start: "1993-01-01", end: "2026-08-31"}
variables: [uo, vo]
resolution: 0.083333
step: 24h
time_mean: true
depths: [0.5, 5727]  # The levels at 13.5 and 15.8 m enclose a 15 m drogue.
terms: Copernicus Marine Service licence (free account; credit the service and cite the product's DOI)
