"""Fitting a model, and its checkpoint."""
