# Training, validation and test, one after the other. test_from=DATE sets the last cut.
name: time
shares: [0.6, 0.2, 0.2]
test_from: null
seed: 0
