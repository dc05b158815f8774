# XGBoost on the pool's encoded columns, cut back to the round with the lowest log loss on `validation`.
max_rounds: 2000
patience: 50
# Optuna trials, judged by AUC on `validation`. The first is `parameters` as they stand; 0 skips tuning.
trials: 0
parameters:
  learning_rate: 0.04
  max_depth: 5
  min_child_weight: 2.0
  subsample: 0.8
  colsample_bytree: 0.5
  reg_lambda: 3.0
search_space:
  learning_rate: {low: 0.025, high: 0.12, log: true}
  max_depth: {low: 3, high: 8}
  min_child_weight: {low: 1.0, high: 50.0, log: true}
  subsample: {low: 0.6, high: 1.0}
  colsample_bytree: {low: 0.25, high: 0.9}
  reg_lambda: {low: 0.5, high: 50.0, log: true}
