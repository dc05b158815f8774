"""Two other readable models, on the same training rows. Each gives its scores and its number of terms."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

import shiftprune as sp
from shiftprune.learners.features import Features

OUTER_BAGS = 2
MOST_RULEFIT_ROWS = 10_000


class Peer(NamedTuple):
    scores: Callable[[pd.DataFrame], np.ndarray]
    n_terms: int


def fit_ebm(task: sp.Task) -> Peer:
    """InterpretML's defaults, but for fewer bags. It is given `validation` too, and holds out its own."""
    from interpret.glassbox import ExplainableBoostingClassifier

    splits = [task.splits["train"], task.splits["validation"]]
    features = Features.fit(task.encoder, splits[0].frame)
    kinds = [
        "nominal" if at in features.categories else "continuous"
        for at in range(len(features.encoder.term_columns))
    ]
    model = ExplainableBoostingClassifier(
        feature_types=kinds, outer_bags=OUTER_BAGS, n_jobs=1, random_state=0
    )
    model.fit(
        np.vstack([features.transform(each.frame) for each in splits]),
        np.hstack([each.labels for each in splits]),
    )
    n_terms = sum(map(np.count_nonzero, model.term_scores_))
    return Peer(lambda rows: model.decision_function(features.transform(rows)), int(n_terms))


def fit_rulefit(task: sp.Task, most_terms: int) -> Peer:
    """imodels' RuleFit with at most so many terms. A missing number gets the median and a flag."""
    from imodels import RuleFitClassifier
    from sklearn.impute import SimpleImputer

    train = task.splits["train"]
    rows = train.take(np.random.default_rng(0).permutation(len(train))[:MOST_RULEFIT_ROWS])
    imputer = SimpleImputer(strategy="median", add_indicator=True)
    model = RuleFitClassifier(max_rules=most_terms, cv=False, random_state=0)
    model.fit(imputer.fit_transform(task.encoder.transform(rows.frame)), rows.labels)
    return Peer(
        lambda frame: model.predict_proba(imputer.transform(task.encoder.transform(frame)))[:, 1],
        int(np.count_nonzero(model.coef)),
    )
