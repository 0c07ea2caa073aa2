quantities: [ssc]
