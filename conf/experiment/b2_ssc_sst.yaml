# @package _global_
defaults:
  - override /inputs: ssc_sst
  - override /data: download

benchmark: b2
data:
  depth: 15.0  # The drogue's.
