name: gdp
title: Global Drifter Program, 6-hourly and quality-controlled
provider: erddap
url: https://erddap.aoml.noaa.gov/gdp/erddap
datasets:
  - {id: drifter_6hour_qc, start: "1979-02-15", end: "2025-06-18"}
variables: [ID, ve, vn, drogue_lost_date]
step: 6h
terms: NOAA open data (no account; cite doi:10.25921/7ntx-z961)
