description: The default settings against tuned boosters, on the six tasks at hand.
datasets: [insurance, crash, vote, diabetes_readmission, brfss2020_diabetes, brfss2020_heart]
seeds: [0, 1, 2, 3, 4]
refine: true
tuning_trials: 12
log: {models: false, pictures: false}
