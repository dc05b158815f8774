"""Further splits under the leaves in which a student is furthest from its teacher.

The pool's trees each saw a share of the rows and columns, and labels drawn in to the usual range. So even
together they may be too coarse for a sharp teacher, most of all among a few large values.
"""

import numpy as np

from shiftprune.pool.trees import Trees
from shiftprune.pool.trees.converting import converted_nodes
from shiftprune.runtime.autologging import without_autologging

_LEAVES_OF_A_TREE = 3
_SHOOT = {"max_leaf_nodes": 16, "max_depth": 8, "min_samples_leaf": 5, "random_state": 0}
_MOST_ROWS_OF_A_LEAF = 2000
# The share of what a shoot explains that later shoots need not.
_LEARNING_RATE = 0.5


@without_autologging()
def graft(trees: Trees, features: np.ndarray, errors: np.ndarray, weights: np.ndarray) -> Trees:
    """The same scores from deeper trees. Each row has an error in each of its scores, and one weight."""
    from sklearn.tree import DecisionTreeRegressor

    errors, rng = errors.reshape(len(features), -1).copy(), np.random.default_rng(0)
    grown, values = [], []
    for at, reached in enumerate(trees.leaves(features)):
        nodes, start = trees[at].copy(), trees.starts[at]
        leaves, origins = reached.astype(np.intp) - start, list(range(len(nodes)))
        for leaf in np.argsort(-_spreads(leaves, errors, weights), kind="stable")[:_LEAVES_OF_A_TREE]:
            rows = np.flatnonzero(leaves == leaf)
            if len(rows) < 2 * _SHOOT["min_samples_leaf"]:
                continue
            some = rng.permutation(rows)[:_MOST_ROWS_OF_A_LEAF]
            fitted = DecisionTreeRegressor(**_SHOOT).fit(features[some], errors[some], weights[some])
            errors[rows] -= _LEARNING_RATE * fitted.predict(features[rows]).reshape(len(rows), -1)
            shoot, _ = converted_nodes(fitted.tree_, np.arange(trees.n_features))
            if len(shoot) > 1:
                # The shoot's root takes the leaf's place, and its other nodes go last.
                shoot["left"] += len(nodes) - 1
                nodes[leaf] = shoot[0]
                nodes = np.concatenate([nodes, shoot[1:]], dtype=nodes.dtype)
                origins += [leaf] * (len(shoot) - 1)
        grown.append(nodes)
        values.append(trees.values[start + np.array(origins)])
    return Trees.pack(grown, trees.n_features, values)


def _spreads(leaves: np.ndarray, errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each leaf's weighted sum of squared errors around their mean."""
    totals = np.maximum(np.bincount(leaves, weights), 1e-12)
    return np.sum(
        [
            np.bincount(leaves, weights * each**2) - np.bincount(leaves, weights * each) ** 2 / totals
            for each in errors.T
        ],
        0,
    )
