"""The sphere, field sampling, time stepping and coasts. Needs torch only."""
