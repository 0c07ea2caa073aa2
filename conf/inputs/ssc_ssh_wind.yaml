quantities: [ssc, ssh, wind]
