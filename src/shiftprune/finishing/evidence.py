"""How large a correction some labelled rows call for, judged by their marginal likelihood."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from threadpoolctl import threadpool_limits

from shiftprune.targets import Target

_LEAST_CURVATURE = 1e-6


def log_evidences(
    target: Target,
    prior_scores: np.ndarray,
    fitted_scores: np.ndarray,
    encoded: np.ndarray,
    weights: np.ndarray,
    kernels: Sequence[np.ndarray],
    candidates: np.ndarray,
) -> np.ndarray:
    """The log marginal likelihood of each line of `candidates`, up to a constant.

    A candidate has a variance for each kernel. The rows' true scores are taken to be Gaussian around
    `prior_scores`, with the sum of those as covariance. As in Laplace's approximation, the loss is replaced
    by its parabola at `fitted_scores`, class by class.
    """
    by_row = (
        fitted_scores - prior_scores,
        -target.gradients(fitted_scores, encoded),
        target.curvatures(fitted_scores),
    )
    moved, errors, curvatures = (each.reshape(len(encoded), -1).T for each in by_row)
    roots = np.sqrt(weights * np.maximum(curvatures, _LEAST_CURVATURE))
    # In these units each row is one observation of the correction, with a noise of variance 1.
    observed = roots * moved + weights * errors / roots

    def log_evidence(variances: np.ndarray) -> float:
        covariance = sum(variance * kernel for variance, kernel in zip(variances, kernels, strict=True))
        misfit = log_volume = 0.0
        for root, seen in zip(roots, observed, strict=True):
            whole = covariance * root * root[:, None]
            whole.flat[:: len(whole) + 1] += 1
            factor = cholesky(whole.T, lower=True, overwrite_a=True, check_finite=False)
            misfit += np.square(solve_triangular(factor, seen, lower=True, check_finite=False)).sum()
            log_volume += np.log(factor.diagonal()).sum()
        noise = target.noise(misfit / observed.size)
        return -(misfit / noise + observed.size * np.log(noise)) / 2 - log_volume

    with threadpool_limits(1):
        return np.array([log_evidence(variances) for variances in candidates])
