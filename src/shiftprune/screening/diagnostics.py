"""The data of the paper's Figures 1 and 2."""

from dataclasses import dataclass

import numpy as np

from shiftprune.proxies import View
from shiftprune.proxies.engine.sums import sum_members
from shiftprune.proxies.metrics import METRICS
from shiftprune.proxies.term import Term
from shiftprune.screening.truth import measure

_RECALLS = np.arange(1, 201) / 200
_N_TOP, _N_OTHERS = 3, 100


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """The top proxy of one screening, on the held-out ensembles and the held-out shifted rows.

    With several classes a curve is the mean of theirs. For a number, the upper half counts as positive.
    """

    proxy: str
    direction: str
    values: np.ndarray  # (ensembles,): the proxy
    auprc: np.ndarray  # (ensembles,): AUPRC up to a recall of 0.2; for a number, R²
    recalls: np.ndarray  # (recalls,)
    pool_precisions: np.ndarray  # (recalls,): of the whole pool
    top_precisions: np.ndarray  # (3, recalls): of the proxy's favourites, best first
    other_precisions: np.ndarray  # (at most 100, recalls): of a random sample of the others
    # Release 0.1.0 stored neither of these.
    truth_values: np.ndarray | None = None  # (ensembles,): the metric that was screened against
    of_numbers: bool = False


def diagnose(
    proxy: str, direction: str, values: np.ndarray, ensembles: np.ndarray, view: View, truth: Term
) -> Diagnostics:
    top = np.argsort(-values if direction == "maximize" else values, kind="stable")[:_N_TOP]
    others = np.setdiff1d(np.arange(len(ensembles)), top)[:_N_OTHERS]
    return Diagnostics(
        proxy=proxy,
        direction=direction,
        values=values,
        auprc=measure(Term(truth.view, METRICS[view.target.diagnostic]), [view], ensembles)[0],
        recalls=_RECALLS,
        pool_precisions=_precisions(view, np.arange(view.predictions.shape[-2])),
        top_precisions=np.array([_precisions(view, members) for members in ensembles[top]]),
        other_precisions=np.array([_precisions(view, members) for members in ensembles[others]]),
        truth_values=measure(truth, [view], ensembles)[0],
        of_numbers=view.scale == "value",
    )


def _precisions(view: View, members: np.ndarray) -> np.ndarray:
    return np.mean([_of_one_class(part, members) for part in view.parts if part.labels.any()], axis=0)


def _of_one_class(view: View, members: np.ndarray) -> np.ndarray:
    from sklearn.metrics import precision_recall_curve

    scores = sum_members(view.predictions, members, 0, len(members)).astype(np.int64)
    labels = view.target.as_classes(view.labels)
    precision, recall, _ = precision_recall_curve(labels, scores, sample_weight=view.weights)
    return precision[::-1][np.searchsorted(recall[::-1], _RECALLS)]
