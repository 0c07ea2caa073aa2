name: oscar
title: OSCAR v2 total and geostrophic currents of the top 30 m, final edition
provider: podaac
url: "https://archive.podaac.earthdata.nasa.gov/podaac-ops-cumulus-protected/{dataset}/oscar_currents_final_{day:%Y%m%d}.nc"
login_url: https://urs.earthdata.nasa.gov
datasets:  # It runs about a year behind the present.
  - {id: OSCAR_L4_OC_FINAL_V2.0, start: "1993-01-01"}
variables: [u, v, ug, vg]
resolution: 0.25
step: 24h
time_mean: true
file_mb: 32
terms: NASA open data (free Earthdata account; cite doi:10.5067/OSCAR-25F20)
