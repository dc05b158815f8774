"""What the folds of a backtest show, for the page and the terminal alike."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftprune.baselines import REFITTED
from shiftprune.report.parts.blocks import interval, number
from shiftprune.report.results.comparison import Comparison
from shiftprune.report.results.findings import Findings, Folds
from shiftprune.report.results.statistics import FROZEN, OURS, VARIANT, labelled, score_interval, t_interval
from shiftprune.targets.metrics.bootstrap import Estimate, estimate
from shiftprune.task.folds import SITE

_MOST_FOLDS_PRINTED = 6


class Lead(NamedTuple):
    """One variant's score minus another's, on the mean over the folds that both have."""

    over_rows: Estimate
    across_folds: tuple[float, float]
    n_ahead: int
    n_folds: int

    @property
    def verdict(self) -> str:
        """Whether it should hold in further folds."""
        return "ahead" if self.across_folds[0] > 0 else "behind" if self.across_folds[1] < 0 else "level"

    @property
    def in_these_folds(self) -> str:
        """With the interval over rows, which says whether the lead was more than their luck."""
        value, low, high = self.over_rows
        ends = interval(low, high, "+.3f")
        return f"{number(value, '+.3f')} ({ends} over the rows, ahead in {self.n_ahead} of {self.n_folds})"

    def __str__(self) -> str:
        ends = f", {interval(*self.across_folds, '+.3f')} across folds" * (self.n_folds > 1)
        return f"{number(self.over_rows.value, '+.3f')} (ahead in {self.n_ahead} of {self.n_folds}{ends})"


class BacktestResults:
    """Each variant in each fold, averaged over seeds. `chosen` is that of the model to deploy."""

    def __init__(self, dataset: str, folds: Folds, deployed: pd.DataFrame) -> None:
        self.dataset, self.about, comparison = dataset, folds, Comparison(folds.results)
        self.headline, self.is_in_time = comparison.headline, folds.unit != SITE
        runs, key = comparison.runs, comparison.headline.key
        runs = runs.assign(variant=comparison.variant_names(runs))
        self._runs = runs
        self.folds: list[str] = list(folds.results["fold"].unique())
        self.n_rows = runs.groupby("fold")["n_rows"].max()
        # The score, and then that of each resample.
        self._drawn = {
            pair: np.mean([[each.metrics[key], *each.bootstrap_scores] for each in own], axis=0)
            for pair, own in runs.groupby(["variant", "fold"], sort=False)["evaluation"]
        }
        same = [each for each in VARIANT if each != "sees"]
        retrained = runs[~runs["method"].isin([FROZEN, "adapted"])]
        candidates = [retrained.merge(deployed[same]) if len(deployed) else retrained, retrained, runs]
        self.chosen: str = next(rows for rows in candidates if len(rows))["variant"].iloc[0]
        self.methods: dict[str, str] = dict(zip(runs["variant"], runs["method"], strict=True))
        self.kept = self._kept()
        self.variants = list(dict.fromkeys([self.chosen, *self.kept.values(), *self.methods]))
        self.scores = pd.DataFrame(
            [[self.score(variant, fold).value for fold in self.folds] for variant in self.variants],
            self.variants,
            self.folds,
        )

    def runs_of(self, variant: str) -> pd.DataFrame:
        return self._runs[self._runs["variant"] == variant]

    def score(self, variant: str, fold: str) -> Estimate:
        drawn = self._drawn.get((variant, fold))
        return Estimate(np.nan, np.nan, np.nan) if drawn is None else estimate(drawn[0], drawn[1:])

    def mean(self, variant: str) -> Estimate:
        """With a t interval across folds. A mean over only some folds could not be compared, and is NaN."""
        scores = self.scores.loc[variant].tolist()
        return Estimate(float(np.mean(scores)), *score_interval(scores))

    def worst(self, variant: str) -> str:
        return str(self.scores.loc[variant].fillna(np.inf).idxmin())

    def lead(self, variant: str, other: str, folds: list[str] | None = None) -> Lead | None:
        both = [
            fold for fold in folds or self.folds if {(variant, fold), (other, fold)} <= self._drawn.keys()
        ]
        if not both:
            return None
        gains = np.array([self._drawn[variant, fold] - self._drawn[other, fold] for fold in both])
        mean, own = gains.mean(axis=0), gains[:, 0]
        return Lead(estimate(mean[0], mean[1:]), t_interval(own.tolist()), int((own > 0).sum()), len(both))

    def baselines(self) -> list[str]:
        """The best on the mean first."""
        means = self.scores.mean(axis=1, skipna=False).dropna().sort_values(ascending=False, kind="stable")
        return [each for each in means.index if self.methods[each] not in (*OURS, FROZEN)]

    def opening(self) -> str:
        how = (
            f"each {self.about.unit} of {self.about.column!r}, after training on the earlier rows"
            if self.is_in_time
            else f"each fold of {self.about.column!r}, after training on the other rows"
        )
        return f"Backtest of {self.dataset}: {self.headline.name} in {how}."

    def facts(self) -> Iterator[tuple[str, str]]:
        """Headings, and sentences that also stand without them."""
        name, mean, worst = self.headline.name, self.mean(self.chosen), self.worst(self.chosen)
        if not np.isnan(mean.low):
            yield (
                "Across folds",
                (
                    f"Over {len(self.folds)} folds, {self.chosen} has a mean {name} of "
                    f"{number(mean.value, '.3f')}, "
                    f"with a 95% interval across folds of {interval(mean.low, mean.high, '.3f')}."
                ),
            )
        lowest = self.score(self.chosen, worst)
        yield (
            "Worst fold",
            (
                f"Its worst fold is {worst}, with {number(lowest.value, '.3f')} "
                f"({interval(lowest.low, lowest.high, '.3f')} over its {self.n_rows[worst]:,.0f} rows)."
            ),
        )
        for best in self.baselines()[:1]:
            if lead := self.lead(self.chosen, best):
                words = {"ahead": "ahead", "level": "not clearly different", "behind": "behind"}[lead.verdict]
                yield "Best baseline", f"Against the best baseline, {best}, it is {words}: {lead}."
        yield from self._coverage()
        yield from self._upkeep()
        yield from (("Skipped", reason) for reason in self.about.skipped)

    def plain_table(self) -> pd.DataFrame:
        """For a terminal. With many folds it has only their mean and their worst."""
        rows = []
        for variant, scores in self.scores.iterrows():
            mean = self.mean(str(variant))
            own = scores.tolist() if len(self.folds) <= _MOST_FOLDS_PRINTED else []
            numbers = [number(value, ".3f") for value in (*own, scores.min(), mean.value)]
            rows.append([variant, *numbers, interval(mean.low, mean.high, ".3f")])
        folds = self.folds if len(self.folds) <= _MOST_FOLDS_PRINTED else []
        return pd.DataFrame(rows, columns=["method", *folds, "worst", "mean", "95% across folds"])

    def _kept(self) -> dict[str, str]:
        """The variants `frozen` and `adapted` that go with the chosen one, if there are both."""
        own = {each: self.chosen.replace(self.methods[self.chosen], each, 1) for each in (FROZEN, "adapted")}
        return own if all(variant in self.methods for variant in own.values()) else {}

    def _coverage(self) -> Iterator[tuple[str, str]]:
        runs = self.runs_of(self.chosen)
        if "coverage" in runs and len(held := runs.groupby("fold")["coverage"].mean().dropna()):
            level, least = runs["interval_level"].max(), f"{held.min():.0%} in {held.idxmin()}"
            yield (
                "Coverage",
                f"Its {level:.0%} interval held {held.mean():.0%} of the labels; the least was {least}.",
            )

    def _upkeep(self) -> Iterator[tuple[str, str]]:
        """Whether adapting and retraining beat the frozen model, by more than the luck of the rows."""
        # In the first period all three are one model.
        if not self.kept or not (folds := self.folds[self.is_in_time :]):
            return
        frozen, adapted = self.kept.values()
        retrained = self.chosen if self.is_in_time else REFITTED
        paid = []
        for way, variant in (("Adapting", adapted), ("Retraining", retrained)):
            if lead := self.lead(variant, frozen, folds):
                _, low, high = lead.over_rows
                paid += [way] * bool(low > 0)
                outcome = "paid" if low > 0 else "did harm" if high < 0 else "did not clearly pay"
                yield way, f"{way} {outcome}: {variant} minus {frozen} is {lead.in_these_folds}."
        if len(paid) == 2 and (lead := self.lead(retrained, adapted, folds)):
            best = "Retraining was best" if lead.over_rows.low > 0 else "Adapting was enough"
            yield "What paid", f"{best}: {retrained} minus {adapted} is {lead.in_these_folds}."
        else:
            neither = "Neither clearly paid, so the frozen model may do."
            yield "What paid", f"Only {paid[0].lower()} clearly paid." if paid else neither


def backtests_in(findings: Findings) -> list[BacktestResults]:
    deployed = findings.results[findings.results["run_id"].isin([each.run_id for each in findings.decisions])]
    deployed = labelled(deployed) if len(deployed) else deployed
    return [
        BacktestResults(name, folds, deployed[deployed["dataset"] == folds.results["dataset"].iloc[0]])
        for name, folds in findings.backtests.items()
    ]
