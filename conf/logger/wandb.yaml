# Beside the CSV logs. Further keys go to Lightning's WandbLogger.
name: wandb
project: driftnet
entity: null
offline: false  # Without a key, it is offline anyway.
