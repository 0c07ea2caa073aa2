# @package _global_
defaults:
  - override /inputs: ssh
  - override /data: download

benchmark: b2
data:
  depth: 15.0  # The drogue's.
