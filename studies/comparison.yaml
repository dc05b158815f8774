extends: paper
description: The main comparison, as in the paper's Tables 5 and 6 and Figure 3.
seeds: [0, 1, 2]
# A pair of the paper's short names takes its weights from Table 4.
proxies:
  - max:10_uwl25_std
  - bse+cbcel
  - cbcel+uwl1
  - bse+ece25
  - bse+ece10
  - cbcel+uwl5
  - bse+ece5
baselines: [xgboost, catboost, full_pool, validation_auc]
tuning_trials: 12
