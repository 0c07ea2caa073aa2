quantities: [sst]
