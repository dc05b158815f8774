extends: leave_one_out
datasets: [insurance, crash, vote, diabetes_readmission, brfss2020_diabetes, brfss2020_heart]
