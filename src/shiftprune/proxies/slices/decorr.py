"""Decorr (Liao et al. 2024): environments within which the features are as uncorrelated as can be."""

import numpy as np

_MOST_FEATURES = 32
_N_STEPS = 60
_STEP = 0.05
_PENALTY = 100.0
_SMALLEST_WEIGHT = 0.02


def decorr_environments(points: np.ndarray, n_environments: int) -> np.ndarray:
    """Peel off one environment at a time; a row joins with the probability that its weight gives."""
    widest = np.argsort(-points.var(axis=0), kind="stable")[:_MOST_FEATURES]
    rng = np.random.default_rng(0)
    environments = np.full(len(points), n_environments - 1)
    left = np.arange(len(points))
    for environment in range(n_environments - 1):
        if not len(left):
            break
        weights = decorrelating_weights(points[np.ix_(left, widest)], 1 / (n_environments - environment))
        joins = rng.random(len(left)) < weights
        environments[left[joins]] = environment
        left = left[~joins]
    return environments


def decorrelating_weights(points: np.ndarray, share: float) -> np.ndarray:
    """Minimise the squared distance of the weighted correlation matrix from the identity.

    A penalty holds the mean weight near `share`. The method is projected gradient descent.
    """
    points = points[:, np.ptp(points, axis=0) > 0].astype(np.float64)
    weights = np.full(len(points), share)
    for step in np.linspace(2 * _STEP, 0, _N_STEPS, endpoint=False):
        shares = weights / weights.sum()
        centred = points - shares @ points
        scaled = centred / np.sqrt(shares @ centred**2)
        correlations = (scaled.T * shares) @ scaled
        np.fill_diagonal(correlations, 0)
        # The second term is the effect of a row on the variances by which covariances are divided.
        gradient = ((scaled @ correlations) * scaled).sum(axis=1) - scaled**2 @ (correlations**2).sum(axis=1)
        gradient /= np.abs(gradient).mean() + 1e-12
        weights -= step * gradient
        weights -= min(1.0, step * _PENALTY) * (np.clip(weights, _SMALLEST_WEIGHT, 1).mean() - share)
        np.clip(weights, _SMALLEST_WEIGHT, 1, out=weights)
    return weights
