# @package _global_
defaults:
  - override /inputs: ssc
  - override /data: download

benchmark: b2
