labelKeys: [team]
