"""Prepared stores, segments, splits, and the crossing from xarray to tensors."""
