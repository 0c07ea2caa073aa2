# @package _global_
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      region: ne_pacific,gulf_stream
      experiment: b1_ssc,b1_ssh,b1_sst,b1_ssc_ssh,b1_ssc_sst,b1_ssc_ssh_sst
