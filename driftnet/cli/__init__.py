"""Entry points. Hydra and DictConfig stop here."""
