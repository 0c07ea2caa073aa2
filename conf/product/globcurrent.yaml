name: globcurrent
title: GlobCurrent total and Ekman currents, hourly (MULTIOBS_GLO_PHY_MYNRT_015_003)
provider: marine_grids
datasets:
  - {id: cmems_obs-mob_glo_phy-cur_my_0.25deg_PT1H-i, start: "1993-01-01", end: "2026-03-31"}
  - {id: cmems_obs-mob_glo_phy-cur_nrt_0.25deg_PT1H-i, start: "2026-04-01"}
variables: [uo, vo, ue, ve]  # The total (uo, vo) already holds the Ekman part (ue, ve).
resolution: 0.25
step: 1h
depths: [0, 15]
terms: Copernicus Marine Service licence (free account; credit the service and cite the product's DOI)
