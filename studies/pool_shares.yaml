extends: paper
description: Does the gain over validation AUC grow with each tree's share of rows and features? The paper's Figure 4.
pool:
  max_row_share: [0.3, 0.5, 0.7]
  max_feature_share: [0.3, 0.5, 0.7]
proxies: [bse+cbcel, cbcel+uwl1, bse+ece10]
