description: Evolution against four published pruners and our own qiao_peng, each choosing from the same pool on the same rows.
datasets: [insurance, crash, vote]
seeds: [0, 1]
pool: {n_trees: 500}
sizes: [25]
# A pruner that has an objective of its own takes only its rows from the proxy: out-of-bag, or validation.
proxies: [auto, validation/brier]
search:
  - {algorithm: [evolution, caruana, individual_error, complementariness, clusters]}
  # Ours, and not Qiao and Peng's method.
  # These tasks have no unlabelled rows, so the features of ood_validation stand in for them.
  - {algorithm: qiao_peng, options: {shifted_rows: ood_validation}}
distill: false
baselines: [random, full_pool]
log: {models: false, pictures: false}
