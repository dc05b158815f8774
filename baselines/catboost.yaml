# CatBoost on the pool's encoded columns, cut back to the round with the lowest log loss on `validation`.
max_rounds: 2000
patience: 50
# Optuna trials, judged by AUC on `validation`. The first is `parameters` as they stand; 0 skips tuning.
trials: 0
parameters:
  learning_rate: 0.05
  depth: 6
  l2_leaf_reg: 3.0
  random_strength: 1.0
  subsample: 0.8
  rsm: 0.4
search_space:
  learning_rate: {low: 0.04, high: 0.15, log: true}
  depth: {low: 4, high: 8}
  l2_leaf_reg: {low: 1.0, high: 50.0, log: true}
  random_strength: {low: 0.1, high: 5.0, log: true}
  subsample: {low: 0.5, high: 1.0}
  rsm: {low: 0.25, high: 1.0}
