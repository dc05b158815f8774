"""Ridge regressions of the truth on two standardised proxies. Every fit follows from correlations."""

import numpy as np
import pandas as pd

from shiftprune.proxies.names import write_sum

# On the scale of correlations: scikit-learn's `alpha` is this times the number of ensembles.
RIDGE = 0.01
N_PAIRS = 100
_WEIGHT_DECIMALS = 6


def fit_pairs(
    names: np.ndarray, between: np.ndarray, with_truth: np.ndarray, variance: float
) -> pd.DataFrame:
    """The best pairs on the choosing half, with their fit on the held-out half.

    `between` is (2 halves, proxies, proxies) and `with_truth` is (2 halves, proxies).
    """
    first, second = np.triu_indices(len(names), 1)
    choosing = (with_truth[0, first], with_truth[0, second], between[0, first, second])
    slopes = _slopes(*choosing)
    choosing_r2 = _r2(slopes, *choosing)
    best = np.argsort(-choosing_r2, kind="stable")[:N_PAIRS]
    best = best[np.abs(slopes[:, best]).sum(axis=0) > 0]
    first, second, slopes = first[best], second[best], slopes[:, best]
    r2 = _r2(slopes, with_truth[1, first], with_truth[1, second], between[1, first, second])
    weights = (slopes / np.abs(slopes).sum(axis=0)).round(_WEIGHT_DECIMALS)
    sums = [
        write_sum([names[a], names[b]], w) for a, b, w in zip(first, second, weights.T.tolist(), strict=True)
    ]
    return pd.DataFrame(
        {
            "proxy": sums,
            "first": names[first],
            "second": names[second],
            "first_weight": weights[0],
            "second_weight": weights[1],
            "r2": r2,
            "mse": (1 - r2) * variance,
            "choosing_r2": choosing_r2[best],
        }
    )


def best_r2(between: np.ndarray, with_truths: np.ndarray) -> float:
    """The highest R² of any pair for any of the truths in `with_truths` (truths, proxies)."""
    first, second = np.triu_indices(len(between), 1)
    mutual, best = between[first, second], np.nan
    for with_truth in with_truths:
        fit = (with_truth[first], with_truth[second], mutual)
        best = np.fmax.reduce(_r2(_slopes(*fit), *fit), initial=best)
    return float(best)


def _slopes(a: np.ndarray, b: np.ndarray, mutual: np.ndarray) -> np.ndarray:
    mutual, own = mutual.astype(np.float64), 1 + RIDGE
    return np.stack([own * a - mutual * b, own * b - mutual * a]) / (own**2 - mutual**2)


def _r2(slopes: np.ndarray, a: np.ndarray, b: np.ndarray, mutual: np.ndarray) -> np.ndarray:
    u, v = slopes
    return 2 * (u * a + v * b) - (u**2 + v**2 + 2 * u * v * mutual)
