quantities: [ssc, wind]
