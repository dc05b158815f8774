"""Whether any of several methods beats a given one by more than the rows' noise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from shiftprune.targets.metrics.bootstrap import CONFIDENCE, Estimate
from shiftprune.targets.metrics.evaluation import Evaluation, paired_difference


class Lead(NamedTuple):
    """The leader's position among the rivals, and by how much it leads."""

    position: int
    difference: Estimate


def clear_lead(holder: Evaluation, rivals: Sequence[Evaluation]) -> Lead | None:
    """The best rival whose paired interval against `holder` is above zero, if there is one.

    The intervals are widened for the number of rivals (Bonferroni), so that among any number of equally good
    ones, some rival leads in about 1 experiment of 40 at most.
    """
    leads = []
    for position, rival in enumerate(rivals):
        # Many rivals call for a tail beyond the resamples' percentiles, so it comes from Student's t.
        width = stats.t.isf((1 - CONFIDENCE) / 2 / len(rivals), holder.metrics["n_rows"] - 1)
        # This is NaN if some resample lacks a class. Such a split has too few rows of it to choose by.
        margin = float(width * np.std(rival.bootstrap_scores - holder.bootstrap_scores))
        difference = paired_difference(rival, holder).value
        if difference > margin:
            leads.append(Lead(position, Estimate(difference, difference - margin, difference + margin)))
    return max(leads, key=lambda lead: lead.difference.value, default=None)
