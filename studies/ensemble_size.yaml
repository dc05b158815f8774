extends: paper
description: Do larger ensembles do better under shift?
sizes: [25, 50, 100, 250, 500]
proxies: [bse+cbcel, cbcel+uwl1, bse+ece10]
