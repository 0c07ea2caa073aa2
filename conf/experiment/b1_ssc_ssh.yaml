# @package _global_
defaults:
  - override /inputs: ssc_ssh
