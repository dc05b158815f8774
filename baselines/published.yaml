# The figures of Scott Merrill, "Ensemble Pruning for OOD Generalization", for the report to show beside its own.
# They are never used in a computation.

# The paper's TableShift tasks, in the order of each row of `auc`.
datasets: [anes, brfss_diabetes, diabetes_readmission, brfss_blood_pressure]

# A key is a baseline, or the proxy of a pruned ensemble. The paper's row "Uncertainty Weighted Log Loss-5 (10)"
# is taken to be 10_uwl25_std, the one single proxy that its text follows up.
auc:
  ood_test:  # Table 5
    catboost: [0.8854, 0.8131, 0.6846, 0.6886]
    xgboost: [0.8870, 0.8127, 0.6850, 0.6882]
    full_pool: [0.8755, 0.8065, 0.6608, 0.6699]
    validation_auc: [0.8514, 0.8015, 0.6422, 0.6801]
    max:10_uwl25_std: [0.8640, 0.7964, 0.6207, 0.6296]
    bse+cbcel: [0.8550, 0.8028, 0.6765, 0.6847]
    cbcel+uwl1: [0.8571, 0.8036, 0.6506, 0.6836]
    bse+ece25: [0.8703, 0.8017, 0.6507, 0.6841]
    bse+ece10: [0.8744, 0.8024, 0.6589, 0.6847]
    cbcel+uwl5: [0.8773, 0.7881, 0.6652, 0.6858]
    bse+ece5: [0.8709, 0.8037, 0.6642, 0.6858]
  id_test:  # Table 6
    catboost: [0.8801, 0.8299, 0.6997, 0.7053]
    xgboost: [0.8801, 0.8303, 0.7024, 0.7043]
    full_pool: [0.8668, 0.8201, 0.6748, 0.6856]
    validation_auc: [0.9217, 0.8290, 0.7837, 0.7150]
    max:10_uwl25_std: [0.8574, 0.8051, 0.6461, 0.6478]
    bse+cbcel: [0.8656, 0.8184, 0.7219, 0.7036]
    cbcel+uwl1: [0.8821, 0.8194, 0.7348, 0.7032]
    bse+ece25: [0.8753, 0.8165, 0.6822, 0.7079]
    bse+ece10: [0.8775, 0.8185, 0.6993, 0.7080]
    cbcel+uwl5: [0.8912, 0.8061, 0.7425, 0.7088]
    bse+ece5: [0.8725, 0.8168, 0.6859, 0.7088]

# Means over the four tasks.
proxies:
  columns: [pearson, spearman, precision_at_5, percentile_at_5, precision_at_10, percentile_at_10,
            precision_at_25, percentile_at_25]
  by_precision_at_25:  # Table 2
    10_uwl25_std: [0.032962, 0.03867, 0, 0.532493, 0.025, 0.547884, 0.12, 0.487272]
    5_flm5_std: [0.002183, 0.001407, 0.05, 0.483483, 0.05, 0.516409, 0.11, 0.531997]
    10_fle3_mean: [-0.113903, -0.120179, 0, 0.325957, 0, 0.287544, 0.09, 0.327761]
    5_ece10_mean: [-0.079327, -0.071826, 0.1, 0.366096, 0.05, 0.430697, 0.09, 0.471016]
    5_fle4_std: [0.065773, 0.055734, 0, 0.600317, 0.025, 0.632382, 0.09, 0.607983]
  by_percentile_at_25:  # Table 3
    ec_std: [0.163034, 0.160612, 0, 0.677033, 0, 0.718728, 0.05, 0.681221]
    ec_mean: [0.112251, 0.115132, 0, 0.683453, 0, 0.719029, 0.06, 0.677861]
    10_ec_mean: [0.099956, 0.108435, 0, 0.665748, 0.025, 0.701601, 0.06, 0.671489]
    uwl1: [0.180362, 0.169633, 0.05, 0.733115, 0.05, 0.69646, 0.07, 0.666719]
    5_ec_mean: [0.100303, 0.104654, 0, 0.67316, 0.025, 0.69807, 0.08, 0.659497]

# Table 4: two proxies, their weights, R squared and mean squared error.
pairs:
  - [bse, cbcel, -0.776651, -0.223349, 0.143167, 0.000346]
  - [cbcel, uwl1, -0.306398, 0.693602, 0.140267, 0.000346]
  - [bse, ece25, -0.581776, 0.418224, 0.123703, 0.000345]
  - [bse, ece10, -0.586858, 0.413142, 0.117072, 0.000349]
  - [cbcel, uwl15, -0.340557, 0.659443, 0.116944, 0.000357]
  - [bse, ece5, -0.611136, 0.388864, 0.11433, 0.000354]
  - [ece25, uwl1, 0.422093, 0.577907, 0.106959, 0.000352]
  - [ece10, uwl1, 0.417433, 0.582567, 0.102184, 0.000355]
  - [ece5, uwl1, 0.39367, 0.60633, 0.100968, 0.00036]
  - [bse, ec_std, -0.26212, 0.73788, 0.090321, 0.000371]
