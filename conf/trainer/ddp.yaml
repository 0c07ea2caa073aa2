defaults:
  - cpu
  - _self_

accelerator: auto  # GPUs if there are any.
strategy: ddp
devices: 2  # On each node.
num_nodes: 1
precision: 32-true  # bf16-mixed applies to the encoder only.
