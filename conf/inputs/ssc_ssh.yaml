quantities: [ssc, ssh]
