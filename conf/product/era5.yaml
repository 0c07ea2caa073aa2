name: era5
title: ERA5 10 m wind
provider: cds
datasets:
  - {id: reanalysis-era5-single-levels, start: "1940-01-01"}
variables: [u10, v10]
request_names: [10m_u_component_of_wind, 10m_v_component_of_wind]
resolution: 0.25
step: 1h  # 3h or 6h fetches only those hours.
terms: CC BY 4.0 (free Climate Data Store account; accept the licence on the dataset's page first)
