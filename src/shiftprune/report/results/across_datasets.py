"""Statistics with the dataset as the unit, which say what to expect of another dataset."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from shiftprune.report.results.comparison import Comparison
from shiftprune.report.results.statistics import ALL_DATASETS, t_interval
from shiftprune.report.results.variants import against_all
from shiftprune.targets.metrics.bootstrap import CONFIDENCE

_COLUMNS = ["second", "n_datasets", "difference", "difference_low", "difference_high", "median"]
_COLUMNS += ["wins", "ties", "losses", "p_value"]
# A smaller difference is rounding error.
_DECIMALS = 12


def lead_tests(leads: Mapping[str, Sequence[float]]) -> pd.DataFrame:
    """A row for each rival, given one method's lead over it on each dataset.

    The interval is Student's. `p_value` is that of Wilcoxon's two-sided signed-rank test without the ties,
    and `p_holm` allows for the number of rivals. One with fewer than two leads is left out.
    """
    rows = []
    for rival, given in leads.items():
        values = pd.Series(given, dtype=float).dropna().round(_DECIMALS).to_numpy()
        if len(values) > 1:
            p_value = stats.wilcoxon(values[values != 0]).pvalue if values.any() else 1.0
            counts = [np.count_nonzero(np.sign(values) == sign) for sign in (1, 0, -1)]
            centres = [values.mean(), *t_interval(values.tolist()), np.median(values)]
            rows.append([rival, len(values), *centres, *counts, p_value])
    tests = pd.DataFrame(rows, columns=_COLUMNS)
    return tests.assign(p_holm=holm(tests["p_value"].to_numpy(float)))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down correction, which SciPy lacks."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def critical_difference(n_methods: int, n_datasets: int) -> float:
    """How far apart two mean ranks must be to differ by Nemenyi's test."""
    spread = np.sqrt(n_methods * (n_methods + 1) / (12 * n_datasets))
    return float(stats.studentized_range.ppf(CONFIDENCE, n_methods, np.inf) * spread)


def leads_across_datasets(comparison: Comparison, pairs: pd.DataFrame) -> pd.DataFrame:
    """By split, the `lead_tests` of the chosen variant. `pairs` are its `variant_differences`."""
    runs = comparison.runs
    chosen = runs[runs["run_id"] == comparison.chosen_run_id] if comparison.chosen_run_id else runs
    first = comparison.variant_names(chosen).iloc[0]
    rows = against_all(pairs[pairs["dataset"] != ALL_DATASETS], first)
    parts = {
        (split, comparison.headline.key, first): lead_tests(
            dict(iter(rows[rows["split"] == split].groupby("second", sort=False)["difference"]))
        )
        for split in comparison.splits
    }
    names = ["split", "metric", "first"]
    return pd.concat(parts, names=names).reset_index(names).reset_index(drop=True).infer_objects()
