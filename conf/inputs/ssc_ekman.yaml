quantities: [ssc, ekman]
