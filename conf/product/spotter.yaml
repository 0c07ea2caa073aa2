name: spotter
title: Sofar Spotter archive
provider: spotter
url: https://sofar-spotter-archive.s3.amazonaws.com
datasets:
  - {id: spotter_data_bulk.nc, start: "2019-01-01", end: "2022-03-31"}
variables: [significantWaveHeight]
step: 1h
file_mb: 511
terms: Sofar Data Access Agreement, linked from https://github.com/sofarocean/spotter-data-archive (no account)
