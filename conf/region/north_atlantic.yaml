# The data-fusion paper's. Its twin is the Pacific's quiet gyre, moved east.
defaults:
  - ne_pacific
  - _self_

name: north_atlantic
box: [-80, 0, 20, 62]
twin:
  west: -50.0
