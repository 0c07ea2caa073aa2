# @package _global_
defaults:
  - override /inputs: ssc_ekman
  - override /data: download

benchmark: b2
