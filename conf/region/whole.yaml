# All that the files cover.
name: whole
box: null
start_margin: [0.1, 0.1, 0.1, 0.1]
twin: null
