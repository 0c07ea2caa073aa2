"""The twin ocean, and trajectories from Parcels."""
