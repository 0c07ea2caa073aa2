# Arguments of Lightning's Trainer.
accelerator: cpu
devices: 1
max_epochs: ${epochs}
gradient_clip_val: 1.0
log_every_n_steps: 10
