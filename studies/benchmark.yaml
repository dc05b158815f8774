description: The default settings against tuned boosters, on the six tasks at hand.
datasets: [insurance, crash, vote, diabetes_readmission, brfss2020_diabetes, brfss2020_heart]
seeds: [0, 1, 2]
baselines: [xgboost, catboost, linear, blend, no_pool]
tuning_trials: 5
log: {models: false, pictures: false}
