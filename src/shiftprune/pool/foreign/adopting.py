"""Make a pool of someone else's fitted ensemble."""

import uuid
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.tree import BaseDecisionTree

from shiftprune.pool.foreign.ensembles import (
    BAGGED,
    Ensemble,
    is_bagging,
    one_tree_forests,
    splits_on_categories,
)
from shiftprune.pool.foreign.estimators import Classifier, EstimatorMembers
from shiftprune.pool.foreign.fitted_rows import checked_bags
from shiftprune.pool.foreign.inputs import OriginalInputs, own_names
from shiftprune.pool.foreign.rare_events import are_flattened, rare_share_of, sampled_probabilities
from shiftprune.pool.members import TreeMembers
from shiftprune.pool.pool import Pool
from shiftprune.pool.scales import Scale, cast_votes
from shiftprune.pool.trees.converting import converted_nodes
from shiftprune.pool.trees.packed import Trees
from shiftprune.targets import Target
from shiftprune.task.task import Task


def adopt_ensemble(
    ensemble: Ensemble, task: Task, inputs: OriginalInputs | None, *, fitted_on_train: bool
) -> Pool:
    """The members get their rows through `inputs`. Without it, they are converted to our own trees."""
    train, bags = task.splits["train"], None
    if fitted_on_train and isinstance(ensemble, BAGGED):
        rows = inputs.of(train.frame, task.encoder) if inputs else task.encoder.transform(train.frame)
        bags = checked_bags(ensemble, rows, train.labels)
    members = _held(ensemble, task, inputs) if inputs else _converted(ensemble, task)
    share = rare_share_of(task)
    if share is not None and are_flattened(sampled_probabilities(members, task), share):
        scale: Scale = "log_odds"
        members = (
            replace(members, voting="log_odds", prior=share)
            if isinstance(members, EstimatorMembers)
            else _converted(ensemble, task, share)
        )
    else:
        scale = task.outcome.member_scale()
    return Pool(
        members,
        bags,
        digest=uuid.uuid4().hex,
        scale=scale,
        classes=task.classes,
        train_digest=task.split_digest("train"),
        n_train_rows=len(train),
    )


def convert_tree(
    estimator: BaseDecisionTree, columns: np.ndarray, target: Target
) -> tuple[np.ndarray, np.ndarray]:
    """The nodes and values of a scikit-learn tree fitted on `columns`."""
    nodes, own = converted_nodes(estimator.tree_, columns)
    if not hasattr(estimator, "classes_"):
        return nodes, target.member_scores(own[:, 0])
    shares = np.zeros((len(nodes), len(target.classes)))
    shares[:, estimator.classes_.astype(int)] = own / own.sum(axis=1, keepdims=True)
    return nodes, shares if target.shape else shares[:, 1]


def _converted(ensemble: Ensemble, task: Task, rare_share: float | None = None) -> TreeMembers:
    n_features = task.encoder.n_features
    columns = getattr(ensemble, "estimators_features_", [np.arange(n_features)] * len(ensemble))
    converted = [convert_tree(*pair, task.outcome) for pair in zip(ensemble, columns, strict=True)]
    trees, values = zip(*converted, strict=True)
    if rare_share is not None:
        values = tuple(cast_votes(each, "log_odds", rare_share) for each in values)
    return TreeMembers(task.encoder, Trees.pack(trees, n_features, values))


def _held(ensemble: Ensemble, task: Task, inputs: OriginalInputs) -> EstimatorMembers:
    if is_bagging(ensemble):
        # Bagging gives its members the classes' positions as labels.
        columns = [each.tolist() for each in ensemble.estimators_features_]
        outputs = task.outcome.member_outputs(range(len(task.classes)))
        return EstimatorMembers(task.encoder, inputs, list(ensemble), columns, **outputs)
    members = one_tree_forests(ensemble) if splits_on_categories(ensemble) else list(ensemble)
    columns = [_own_columns(each, inputs.names) for each in members]
    return EstimatorMembers(
        task.encoder, inputs, members, columns, **task.outcome.member_outputs(task.classes)
    )


def _own_columns(classifier: Classifier, names: list[Any] | None) -> list[int] | None:
    own = own_names(classifier, names or ())
    if not names or not own or own == names or not set(own) <= set(names):
        return None
    return [names.index(name) for name in own]
