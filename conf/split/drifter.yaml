# Each drifter lies wholly in one part.
name: drifter
shares: [0.8, 0.1, 0.1]
test_from: null
seed: 0
apart_km: 10.0  # Fusion: drifters that travel this close together for two days are not held out.
