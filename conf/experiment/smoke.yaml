# @package _global_
# Every stage of b1_ssc_ssh, too small to mean anything.
defaults:
  - override /inputs: ssc_ssh

region:
  twin: {nodes: [48, 48], spin_up_days: 10, days: 50}
data:
  particles: 400
  duration: 2d
  step: 30min
  stand_in: {drifters: 20}
epochs: 2
spread: {steps: 5, members: 20}
