defaults:
  - config
  - _self_
