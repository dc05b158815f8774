"""Ways to divide rows into environments."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from shiftprune.proxies.engine.groups import FEWEST_ROWS
from shiftprune.proxies.slices.decorr import decorr_environments
from shiftprune.proxies.slices.slice import SLICES, Slice, SliceInputs

_DBSCAN_DIMENSIONS = 5
# The exact method takes memory in the square of the features, and time in the cube.
_MOST_FEATURES_FOR_EXACT_AXES = 1000
_DBSCAN_CORE_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.9)
_DBSCAN_MOST_CLUSTERS = 8
_MOST_NUMERIC_DOMAINS, _DOMAIN_BINS = 25, 5


def kmeans(n_clusters: int) -> Slice:
    def cut(inputs: SliceInputs) -> np.ndarray:
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning

        reference = inputs.geometry.reference
        # k-means warns if there are fewer distinct rows than clusters, and then rightly gives fewer groups.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = KMeans(min(n_clusters, len(reference)), n_init=1, random_state=0).fit(reference)
        return model.predict(inputs.points)

    return Slice(f"kmeans{n_clusters}", cut, f"{n_clusters} k-means clusters")


def dbscan(inputs: SliceInputs) -> np.ndarray:
    geometry = inputs.geometry
    return geometry.once("dbscan", lambda: _fit_dbscan(geometry.reference))(inputs.points)


def _fit_dbscan(reference: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Each row joins the nearest dense cluster, so none is lost as noise.

    One-hot rows are all about equally far apart, and no fixed radius suits them. So clusters are sought among
    the leading principal components, at the radius that divides the rows most evenly.
    """
    from scipy.stats import entropy
    from sklearn.cluster import DBSCAN
    from sklearn.neighbors import KDTree

    reference = reference.astype(np.float64)
    axes = _leading_axes(reference)
    reference = reference @ axes
    n_neighbours = min(FEWEST_ROWS, len(reference))
    reaches = KDTree(reference).query(reference, n_neighbours)[0][:, -1]

    def nearest_cluster(clusters: np.ndarray, points: np.ndarray) -> np.ndarray:
        largest = np.argsort(-np.bincount(clusters[clusters >= 0]), kind="stable")[:_DBSCAN_MOST_CLUSTERS]
        kept = np.isin(clusters, largest)
        return clusters[kept][KDTree(reference[kept]).query(points)[1][:, 0]]

    radii = np.unique(np.quantile(reaches, _DBSCAN_CORE_SHARES)) + 1e-6
    candidates = [DBSCAN(radius, min_samples=n_neighbours).fit_predict(reference) for radius in radii]
    best = max(candidates, key=lambda clusters: entropy(np.bincount(nearest_cluster(clusters, reference))))
    return lambda points: nearest_cluster(best, points @ axes.astype(np.float32))


def _leading_axes(points: np.ndarray) -> np.ndarray:
    from sklearn.utils.extmath import randomized_svd

    if points.shape[1] > _MOST_FEATURES_FOR_EXACT_AXES:
        return randomized_svd(points, _DBSCAN_DIMENSIONS, random_state=0)[2].T
    return np.linalg.eigh(points.T @ points)[1][:, -_DBSCAN_DIMENSIONS:]


def decorr(n_environments: int) -> Slice:
    def cut(inputs: SliceInputs) -> np.ndarray:
        return decorr_environments(inputs.points, n_environments)

    return Slice(f"decorr{n_environments}", cut, f"{n_environments} Decorr environments")


def eiil(inputs: SliceInputs) -> np.ndarray:
    """Split by the sign of (p - label) * logit(p), with the whole pool as the reference model.

    The products of several classes add up. For a number, the prediction less its mean stands for the logit.
    """
    middle = inputs.view.positive_share if inputs.view.scale == "value" else 0.5
    parts = inputs.view.parts
    return (
        np.sum(
            [(each.pool_probability - each.labels) * (each.pool_probability - middle) for each in parts], 0
        )
        > 0
    )


def domains(inputs: SliceInputs) -> np.ndarray:
    if inputs.rows.domains is None:
        return np.full(inputs.view.n_rows, -1)
    return domain_groups(inputs.rows.domains)


def domain_groups(domains: np.ndarray) -> np.ndarray:
    """A number for each row's domain. Many numbers or dates are binned."""
    column = pd.Series(domains).infer_objects()
    if column.dtype.kind in "iufM" and column.nunique() > _MOST_NUMERIC_DOMAINS:
        column = pd.qcut(column, _DOMAIN_BINS, labels=False, duplicates="drop")
    return pd.factorize(column)[0]


SLICES.add_family("kmeans", kmeans, range(2, 101), listed=(5, 10))
SLICES.add(Slice("dbscan", dbscan, "the DBSCAN clusters"))
SLICES.add_family("decorr", decorr, range(2, 21), listed=(3,))
SLICES.add(
    Slice("eiil", eiil, "the two EIIL environments", needs="labels"),
    Slice("domains", domains, "the task's own domains", needs="domains"),
)
