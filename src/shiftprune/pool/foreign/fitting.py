"""Grow a pool whose members are scikit-learn classifiers or regressors. Several families take turns."""

from collections.abc import Callable

import joblib
import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from shiftprune.pool.foreign.estimators import EstimatorMembers
from shiftprune.pool.foreign.inputs import EncodedInputs
from shiftprune.pool.sampling import bag_weights
from shiftprune.pool.settings import PoolSettings
from shiftprune.runtime.autologging import without_autologging
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.memory import require_memory
from shiftprune.runtime.progress import progress
from shiftprune.runtime.threads import map_blocks
from shiftprune.targets import Target
from shiftprune.task.task import Task

# From a member's index to its random generator, its rows and its features.
Draw = Callable[[int], tuple[np.random.Generator, np.ndarray, np.ndarray]]

# For each value: two double-precision copies, and the masks of its missing values.
_BYTES_TO_STANDARDISE = 20


def checked_member(prototype: object, target: Target) -> BaseEstimator:
    is_instance = hasattr(prototype, "__sklearn_tags__") and not isinstance(prototype, type)
    if not (is_instance and get_tags(prototype).estimator_type == target.estimator_type):
        raise InputError(
            f"`member` must be 'tree', or a scikit-learn {target.estimator_type}'s name or instance, "
            f"not {prototype!r}."
        )
    return clone(prototype)


def member_digest(prototype: BaseEstimator) -> str:
    return joblib.hash(prototype)


@without_autologging()
def fit_members(
    prototypes: list[BaseEstimator], task: Task, settings: PoolSettings, draw: Draw
) -> EstimatorMembers:
    train = task.splits["train"]
    require_memory(
        _BYTES_TO_STANDARDISE * len(train) * task.encoder.n_features,
        f"Standardising {len(train):,} training rows",
        "use fewer rows or columns",
    )
    inputs = EncodedInputs.fit(task.encoder.transform(train.frame))
    features, names = inputs.of(train.frame, task.encoder), [type(each).__name__ for each in prototypes]
    unweighted = [type(each).__name__ for each in prototypes if not has_fit_parameter(each, "sample_weight")]
    if settings.balanced and unweighted:
        raise InputError(
            f"{unweighted[0]} takes no sample weights, so it cannot be balanced. Turn `balanced` off."
        )
    if train.weights is not None and unweighted:
        raise InputError(
            f"{unweighted[0]} takes no sample weights. Choose another member, or leave out `weight`."
        )
    is_weighted = settings.balanced or train.weights is not None

    def fit(member: int, _: int) -> tuple[BaseEstimator, list[int]]:
        rng, rows, columns = draw(member)
        labels, prototype = train.labels[rows], prototypes[member % len(prototypes)]
        estimator = DummyClassifier() if is_classifier(prototype) and not np.ptp(labels) else clone(prototype)
        seeds = {
            key: int(rng.integers(2**31)) for key in estimator.get_params() if key.endswith("random_state")
        }
        weights = (
            {"sample_weight": bag_weights(train, rows, balanced=settings.balanced)} if is_weighted else {}
        )
        try:
            estimator.set_params(**seeds).fit(features[np.ix_(rows, columns)], labels, **weights)
        except ValueError as error:
            raise InputError(f"{type(prototype).__name__} could not be fitted: {error}") from error
        return estimator, columns.tolist()

    with progress(f"Fitting {'+'.join(names)} members", settings.n_trees) as advance, threadpool_limits(1):
        estimators, columns = zip(*map_blocks(fit, settings.n_trees, 1, advance), strict=True)
    prior = np.average(task.outcome.member_labels(train.labels), 0, train.weights).tolist()
    return EstimatorMembers(
        task.encoder,
        inputs,
        list(estimators),
        list(columns),
        voting=settings.voting,
        prior=1 / len(task.classes) if settings.balanced else prior,
        **task.outcome.member_outputs(range(len(task.classes))),
    )
