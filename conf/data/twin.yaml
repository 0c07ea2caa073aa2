defaults:
  - common
  - _self_

name: twin

# B2's synthetic drifters.
stand_in:
  drifters: 120  # Afloat at any time, about.
  seed: 0
