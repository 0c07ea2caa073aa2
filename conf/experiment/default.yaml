# @package _global_
# What runs when no experiment is named: b1_ssc_ssh, or what data= and model= make of it.
