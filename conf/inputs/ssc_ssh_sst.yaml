quantities: [ssc, ssh, sst]
