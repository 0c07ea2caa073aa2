# @package _global_
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      region: ne_pacific,gulf_stream
      experiment: b2_ssc,b2_ssh,b2_ssc_ssh,b2_ssc_sst,b2_ssc_wind,b2_ssc_ssh_wind,b2_ssc_ekman
