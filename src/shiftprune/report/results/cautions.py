"""Signs in the results that one of our models has not learnt what the table holds."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shiftprune.evaluation import paired_difference
from shiftprune.report.parts.headlines import AUC, headline_of
from shiftprune.report.results.findings import Decision
from shiftprune.report.results.statistics import OURS, in_setting, labelled

_FAR_IN_HEADLINE = 0.03
# AUC hardly moves when a rare class is blurred. This metric has no interval, so its bar is high.
_FAR_IN_AVERAGE_PRECISION = 0.25
_LEAST_R2 = 0.001
_NO_SIGNAL = "The table may have too few rows, or no column that bears on the label."


def cautions(results: pd.DataFrame, decisions: Sequence[Decision] = ()) -> list[str]:
    """A sentence for each model to be shipped that is constant or far behind, on `validation`."""
    if results.empty:
        return []
    runs = labelled(results[results["split"] == "validation"])
    # A baseline that selected its members on these very rows flatters itself there.
    baselines = runs[~runs["method"].isin(OURS) & ~runs["proxy"].str.contains("validation")]
    found: dict[tuple[str, str], str] = {}
    # An adapted model is meant for the shifted rows, so source rows cannot judge it.
    ours = runs[runs["method"].isin(OURS) & (runs["method"] != "adapted")]
    is_chosen = ours["run_id"].isin([each.run_id for each in decisions])
    # Without a decision among these, it is the method that would be shipped or adapted.
    rank = (ours["method"] == "distilled") + 2 * (ours["method"] == "rules") + 3 * is_chosen
    shipped = results[results["run_id"].isin([each.run_id for each in decisions])]
    adapted = set(shipped.loc[shipped["method"] == "adapted", "dataset"])
    for run in ours[rank == rank.groupby(ours["dataset"].to_numpy()).transform("max")].itertuples():
        same_rows = baselines[(baselines["dataset"] == run.dataset) & (baselines["seed"] == run.seed)]
        for fault in _faults(run, in_setting(same_rows, run.asked_size, run.pool)):
            model = f"the {run.method} model" + ", before it was adapted," * (run.dataset in adapted)
            found.setdefault((run.dataset, run.method), f"{run.dataset}: {model} {fault}")
    return list(found.values())


def _faults(run: Any, baselines: pd.DataFrame) -> Iterator[str]:
    resampled, headline = run.evaluation.bootstrap_scores, headline_of(run.evaluation.headline)
    score = run.evaluation.metrics[headline.key]
    if headline is AUC and score == 0.5 and (resampled[~np.isnan(resampled)] == 0.5).all():
        yield f"is constant: it gives every row of validation the same probability. {_NO_SIGNAL}"
    if headline is not AUC and score < _LEAST_R2:
        yield f"predicts validation no better than its mean does: R² {score:.3f}. {_NO_SIGNAL}"
    for other in baselines.sort_values(headline.key, ascending=False).itertuples():
        lead = paired_difference(other.evaluation, run.evaluation)
        if lead.value > _FAR_IN_HEADLINE and lead.low > 0:
            scores = f"{headline.name} {score:.3f} against {score + lead.value:.3f}"
        elif (
            headline is AUC
            and other.average_precision - run.average_precision > _FAR_IN_AVERAGE_PRECISION
            and not np.isnan(resampled).any()
        ):
            scores = f"average precision {run.average_precision:.3f} against {other.average_precision:.3f}"
        else:
            continue
        remedy = "more rules" if run.method == "rules" else "a larger pool or ensemble or another proxy"
        yield f"is far behind {other.method} on validation: {scores}. Try {remedy}, or use {other.method}."
