name: gulf_stream
box: [-80, -62, 24, 39]
start_margin: [0.1, 0.45, 0.15, 0.15]  # The jet needs room downstream.

# Set before any model was trained, and frozen (docs/twin.md).
twin:
  west: -77.0
  south: 29.0
  nodes: [180, 120]
  deformation_radius_km: 30.0
  depth_ratio: 0.25
  shear: 0.0
  jet_speed: 0.75
  jet_width_km: 50.0
  drag_days: 4.0
  sst: 21.0
  sst_front: 5.0
  mean_wind: [3.0, 0.0]
  synoptic_wind: 7.5
  wind_drift: 0.007
  wind_error: 0.25
  analysis_scale_km: 60.0
  analysis_gain: 0.8
  spin_up_days: 100
  days: 365
  seed: 0
