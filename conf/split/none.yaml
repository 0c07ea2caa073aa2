# Everything is test data: for scoring a trained model.
name: none
shares: [0.0, 0.0, 1.0]
test_from: null
seed: 0
