defaults:
  - common
  - /product@products.mercator: mercator
  - /product@products.copernicus_wind: copernicus_wind
  - /product@products.globcurrent: globcurrent
  - /product@products.oscar: oscar
  - /product@products.era5: era5
  - /product@products.drifters: spotter
  - _self_

name: download
period: ["2021-03-01", "2022-03-31"]
extra: {}
