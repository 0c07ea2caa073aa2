# The DriftNet paper's. Test tracks share their days and eddies with training tracks.
name: random
shares: [0.8, 0.1, 0.1]
test_from: null
seed: 0
