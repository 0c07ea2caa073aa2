# @package _global_
model:
  name: leeway
