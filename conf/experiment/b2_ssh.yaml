# @package _global_
defaults:
  - override /inputs: ssh
  - override /data: download

benchmark: b2
