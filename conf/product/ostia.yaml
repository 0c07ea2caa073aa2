name: ostia
title: OSTIA reprocessed sea surface temperature (SST_GLO_SST_L4_REP_OBSERVATIONS_010_011)
provider: marine_grids
datasets:
  - {id: METOFFICE-GLO-SST-L4-REP-OBS-SST, start: "1981-10-01", end: "2025-12-31"}
variables: [analysed_sst]
resolution: 0.05
step: 24h
time_mean: true
terms: Copernicus Marine Service licence (free account; credit the service and cite the product's DOI)
