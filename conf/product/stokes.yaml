name: stokes
title: Stokes drift from the wave reanalysis (GLOBAL_MULTIYEAR_WAV_001_032)
provider: marine_grids
datasets:
  - {id: cmems_mod_glo_wav_my_0.2deg_PT3H-i, start: "1980-01-01", end: "2026-07-31"}
variables: [VSDX, VSDY]
resolution: 0.2
step: 3h
terms: Copernicus Marine Service licence (free account; credit the service and cite the product's DOI)
