"""The true performance of the random ensembles, in two halves that share neither ensembles nor rows."""

from dataclasses import replace

import numpy as np

from shiftprune.proxies import PoolViews, View
from shiftprune.proxies.engine.batch import Batch, GroupedView, mean_over_classes, run_together
from shiftprune.proxies.engine.groups import FEWEST_ROWS, Groups
from shiftprune.proxies.metrics import METRICS
from shiftprune.proxies.names import parse_term
from shiftprune.proxies.slices.partitions import domain_groups
from shiftprune.proxies.term import Term
from shiftprune.proxies.views import VIEWS
from shiftprune.runtime.errors import InputError
from shiftprune.screening.criteria import Ranked
from shiftprune.targets import Target
from shiftprune.task.splitting import Split, missing_origin

# Stands for the `usual_truth` of the task's kind of target.
DEFAULT_TRUTH = "auto"
MOST_TRUTH_ROWS = 20_000
# By chance alone, the real labels score above all 19 shuffles one time in 20.
N_SHUFFLES = 19
_VIEW = "ood_validation"


def truth_term(name: str, target: Target) -> Term:
    """A metric such as `auc`, or one over the shifted domains such as `auc/domains/worst`."""
    first, *rest = str(name).split("/")
    metric = METRICS[target.usual_truth if first == DEFAULT_TRUTH else first]
    if need := metric.unmet_by(target):
        raise InputError(f"The truth {name} needs {need.partition('.')[0]}. Try {target.usual_truth}.")
    if not metric.needs_labels:
        raise InputError(
            f"The truth must be a metric of the labels, such as auc or auprc20, and {name} is not."
        )
    if rest and rest[0] != "domains":
        raise InputError(f"A truth is a metric, or one over domains as in auc/domains/worst, not {name}.")
    return parse_term("/".join([_VIEW, metric.name, *rest])) if rest else Term(VIEWS[_VIEW], metric)


def truth_name(term: Term) -> str:
    return term.name.removeprefix(f"{_VIEW}/")


def check_truth_origins(term: Term, rows: Split | View) -> None:
    needed = [*term.metric.needs_origins, *["domains"] * bool(term.slice)]
    if need := missing_origin(rows, needed):
        raise InputError(f"The truth {truth_name(term)} needs {need}.")
    if term.slice and rows.domains is not None:
        groups = domain_groups(rows.domains)
        if (n_large := np.count_nonzero(np.bincount(groups[groups >= 0]) >= 2 * FEWEST_ROWS)) < 2:
            raise InputError(
                f"The truth {truth_name(term)} needs two domains with {2 * FEWEST_ROWS} rows each in "
                f"{_VIEW}, which has {n_large}. Name more domains with `ood`, or use {term.metric.name}."
            )


def check_truth_labels(labels: np.ndarray) -> None:
    n_rarer = len(labels) - np.unique(labels, return_counts=True)[1].max()
    if len(labels) < 2 * FEWEST_ROWS or n_rarer < 2:
        raise InputError(
            f"Screening needs at least {2 * FEWEST_ROWS} labelled shifted rows in ood_validation, with 2 of "
            f"each class; there are {len(labels)}, with {n_rarer} of the rarer. Give more shifted rows, or "
            "skip screening and run with the default proxy."
        )


class Truth:
    """Higher is better. The choosing half also holds what the truth becomes when its labels are shuffled.

    Labels are shuffled, not ensembles, because a sample of rows can favour one kind of member by chance.
    Every proxy that prefers that kind then correlates with the truth, and the chance level must show it.
    """

    def __init__(
        self, pool_views: PoolViews, ensembles: np.ndarray, name: str, rng: np.random.Generator
    ) -> None:
        view, term = pool_views.view(_VIEW, MOST_TRUTH_ROWS), truth_term(name, pool_views.target)
        self.term, self.name = term, truth_name(term)
        check_truth_labels(view.labels)
        check_truth_origins(term, view)
        shuffled = rng.permutation(view.n_rows)
        by_class = shuffled[np.argsort(view.labels[shuffled], kind="stable")]
        if term.slice and view.domains is not None:
            by_class = by_class[np.argsort(domain_groups(view.domains)[by_class], kind="stable")]
        choosing, self.held_out_view = (view.take(np.sort(by_class[half::2])) for half in (0, 1))
        self.halves = (slice(0, len(ensembles) // 2), slice(len(ensembles) // 2, None))

        shuffles = [replace(choosing, labels=rng.permutation(choosing.labels)) for _ in range(N_SHUFFLES)]
        with_shuffles = _goodness(term, [choosing, *shuffles], ensembles[self.halves[0]])
        held_out = _goodness(term, [self.held_out_view], ensembles[self.halves[1]])
        self.choosing, self.held_out = Ranked(_level_spreads(with_shuffles, rng)), Ranked(held_out)
        self.variance = float(held_out.var())
        if self.choosing.unusable[0] or self.held_out.unusable[0]:
            raise InputError(
                f"The random ensembles do not differ in {self.name} on the shifted rows, so none is better. "
                "Choose another truth, such as brier, or a smaller size."
            )


def measure(term: Term, views: list[View], ensembles: np.ndarray) -> np.ndarray:
    """A `truth_term` on views that differ in their labels alone, shaped (views, ensembles)."""
    domains = domain_groups(views[0].domains) if term.slice and views[0].domains is not None else None
    by_view = [
        [GroupedView(part, Groups([domains], part.labels, part.weights)) for part in view.parts]
        for view in views
    ]

    def on_parts(batches: list[Batch], parts: list[GroupedView]) -> np.ndarray:
        pairs = zip(batches, parts, strict=True)
        by_group = mean_over_classes([term.metric.compute(batch.on(part)) for batch, part in pairs])
        if not term.aggregate:
            return by_group[:, 0]
        return getattr(np.ma.masked_invalid(by_group), term.aggregate)(axis=1).filled(np.nan)

    blocks = run_together(
        by_view[0], lambda batches: [on_parts(batches, each) for each in by_view], ensembles
    )
    return np.concatenate(blocks, axis=1)


def _level_spreads(truths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add noise to each shuffled truth until its variance is that of the real truth, `truths[0]`.

    Correlations ignore scale, so small chance differences would otherwise count as much as real ones.
    """
    real, variances = truths[0], truths.var(axis=1)
    shares = np.sqrt(np.maximum(variances[0] - variances, 0) / (variances[0] or 1))
    return truths + shares[:, None] * np.array([rng.permutation(real) for _ in truths])


def _goodness(term: Term, views: list[View], ensembles: np.ndarray) -> np.ndarray:
    values = measure(term, views, ensembles) * (1 if term.direction == "maximize" else -1)
    # An ensemble on which the truth is undefined counts as the worst.
    worst = np.ma.masked_invalid(values).min(axis=1, keepdims=True).filled(0)
    return np.where(np.isfinite(values), values, worst)
