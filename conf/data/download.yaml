defaults:
  - common
  - /product@products.ssc: glorys12
  - /product@products.ssh: duacs
  - /product@products.sst: ostia
  - /product@products.wind: era5
  - /product@products.ekman: globcurrent_daily
  - /product@products.drifters: copernicus_drifters
  - _self_

name: download
period: ["1993-01-01", "2020-12-31"]  # GLORYS12 starts in 1993.
extra: {}  # Further products to fetch.
