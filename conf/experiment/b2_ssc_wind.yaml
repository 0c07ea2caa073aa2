# @package _global_
defaults:
  - override /inputs: ssc_wind
  - override /data: download

benchmark: b2
