quantities: [ssc, sst]
