"""Velocity models, one file each. Need torch only."""
