name: ne_pacific
box: [-150, -110, 20, 55]  # West, east, south, north.
start_margin: [0.14, 0.14, 0.14, 0.14]  # B1: the share of the fields, on each side, where nothing starts.

# Matched to the DriftNet authors' own tracks before any model was trained, and frozen (docs/twin.md).
twin:
  west: -142.0
  south: 25.0
  nodes: [128, 128]
  deformation_radius_km: 25.0
  depth_ratio: 0.25
  shear: 0.05
  jet_speed: 0.0
  jet_width_km: 50.0
  drag_days: 12.0
  sst: 20.0
  sst_front: 0.0
  mean_wind: [-3.5, -2.0]
  synoptic_wind: 5.5
  wind_drift: 0.007
  wind_error: 0.25
  analysis_scale_km: 60.0
  analysis_gain: 0.09
  spin_up_days: 240
  days: 365
  seed: 0
