name: mercator
title: Mercator analysis, hourly surface currents (GLOBAL_ANALYSISFORECAST_PHY_001_024)
provider: marine_grids
datasets:  # The product's other datasets start in June 2022, after the fusion paper's year.
  - {id: cmems_mod_glo_phy_anfc_merged-uv_PT1H-i, start: "2020-11-01"}
variables: [uo, vo]  # Circulation only: utotal would add tide and Stokes drift.
resolution: 0.083333
step: 1h
terms: Copernicus Marine Service licence (free account; credit the service and cite the product's DOI)
