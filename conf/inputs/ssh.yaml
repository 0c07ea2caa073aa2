quantities: [ssh]
