# Arguments of Lightning's Trainer.
accelerator: cpu
devices: 1
max_epochs: 8
gradient_clip_val: 1.0
log_every_n_steps: 10
