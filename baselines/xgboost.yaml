# XGBoost with its own splits on categories, cut back to the round with the lowest log loss on `validation`.
columns: raw
max_rounds: 2000
patience: 50
# Raises colsample_bytree on a narrow table, and lowers min_child_weight on a small one.
scale_to_table: true
# Optuna trials, judged by AUC on `validation`. The first is `parameters` as they stand; 0 skips tuning.
trials: 0
parameters:
  learning_rate: 0.05
  max_depth: 5
  min_child_weight: 2.0
  subsample: 0.8
  colsample_bytree: 0.5
  reg_lambda: 3.0
  # Enough bins to resolve the last thousandth of a column.
  max_bin: 1024
  # A split takes one level against the rest. Splits between sets of levels overfit where levels are many.
  max_cat_to_onehot: 100000
  max_cat_threshold: 8
# With a column of 30 levels or more, it is fitted with these too, and the better one on `validation` is kept.
for_many_levels:
  max_cat_to_onehot: 4
  max_cat_threshold: 64
search_space:
  learning_rate: {low: 0.04, high: 0.12, log: true}
  max_depth: {low: 3, high: 8}
  min_child_weight: {low: 1.0, high: 50.0, log: true}
  subsample: {low: 0.6, high: 1.0}
  colsample_bytree: {low: 0.25, high: 0.9}
  reg_lambda: {low: 0.5, high: 50.0, log: true}
  max_cat_to_onehot: {low: 4, high: 100000, log: true}
  max_cat_threshold: {low: 2, high: 64, log: true}
