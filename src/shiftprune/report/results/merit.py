"""How good a model is, in plain words that claim no more than its intervals allow."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from shiftprune.model.interval import percent
from shiftprune.report.parts.blocks import interval, number, verdict, verdict_in_words
from shiftprune.report.parts.headlines import AUC
from shiftprune.report.results.backtest import BacktestResults
from shiftprune.report.results.standing import Standing
from shiftprune.report.results.statistics import BOOSTERS, method_of
from shiftprune.targets.metrics.bootstrap import Estimate
from shiftprune.targets.metrics.evaluation import USUAL_LEVEL

Skill = Literal["better", "a little better", "unclear", "no better", "worse"]

# An interval that ends within this of chance leaves no room for a strong model.
_NEAR_CHANCE = 0.1
_ROLES = {"blend": "blend, the large mix of models that teaches ours"}
_USELESS = ("no better", "worse")
_AHEAD, _BEHIND, _LEVEL = "ahead of", "behind", "not clearly different from"


class _Rival(NamedTuple):
    name: str
    score: float
    lead: Estimate
    remark: str = ""
    holds_over_seeds: bool = True

    @property
    def on_these_rows(self) -> str:
        return _AHEAD if self.lead.low > 0 else _BEHIND if self.lead.high < 0 else _LEVEL

    @property
    def relation(self) -> str:
        return self.on_these_rows if self.holds_over_seeds else _LEVEL


def skill_of(score: Estimate, chance: float) -> Skill:
    if score.low > chance:
        return "a little better" if score.high < chance + _NEAR_CHANCE else "better"
    if score.high < chance - _NEAR_CHANCE:
        return "worse"
    return "no better" if score.high < chance + _NEAR_CHANCE else "unclear"


class Merit:
    """Of one model to deploy: across the folds of a backtest of two or more, or else on its test rows."""

    def __init__(self, standing: Standing, shifted_rows: str, backtests: list[BacktestResults]) -> None:
        self.standing, self.headline, self._shifted_rows = standing, standing.headline, shifted_rows
        own = (each for each in backtests if each.dataset == standing.run["dataset"])
        self._backtest = backtest = next((each for each in own if each.mean(each.chosen).low < np.inf), None)
        self.score = backtest.mean(backtest.chosen) if backtest else self._estimate(standing.run)
        self.skill = skill_of(self.score, self.headline.chance)
        # Few folds give a wide interval, even where each fold's own rows leave no doubt.
        if backtest and self.skill == "unclear":
            each_fold = [backtest.score(backtest.chosen, fold) for fold in backtest.folds]
            if all(skill_of(each, self.headline.chance) in _USELESS for each in each_fold):
                self.skill = "no better"
        self.is_useless = self.skill in _USELESS
        source = standing.by_split.get("id_test") if standing.split == "ood_test" else None
        self._unshifted = source and self._estimate(source)
        self._rivals = list(self._across_folds(backtest) if backtest else self._on_test_rows())
        self.is_ahead = any(each.relation == _AHEAD for each in self._rivals[:1])
        self.is_behind = any(each.relation == _BEHIND for each in self._rivals[:1])

    @property
    def fails_only_under_shift(self) -> bool:
        return self.is_useless and bool(self._unshifted and self._unshifted.low > self.headline.chance)

    def claim(self) -> str:
        """Against chance and the best baseline, and against the best booster where that differs."""
        if self.is_useless or not self._rivals:
            return f"It is {self._against_chance()}."
        best, booster = self._rivals[0], self._best_booster()
        between = f", {booster.relation} {booster.name}" * (booster.relation != best.relation)
        return f"It is {self._against_chance()}{between}, and {best.relation} the best baseline."

    def in_brief(self) -> str:
        """For a list of several datasets."""
        score = f"{self.headline.name} {number(self.score.value, '.3f')}"
        where = "across folds" if self._backtest else f"on {self.standing.split}"
        skill = [self._against_chance()] * (self.skill != "better")
        best = [f"{each.relation} {each.name}" for each in self._rivals[:1]]
        return ", ".join([f"{self.standing.name()} has {score} {where}", *skill, *best]) + "."

    def result(self) -> str:
        value, name, is_auc = self.score.value, self.headline.name, self.headline is AUC
        ends = interval(self.score.low, self.score.high, ".3f") + " across folds" * bool(self._backtest)
        figure = f"{name} {number(value, '.3f')}, 95% interval {ends}"
        if np.isnan(value):
            return f"It could not be judged: {self._rows()}, its {name} is undefined."
        if is_auc:
            plain = f"it tells two rows with different labels apart {_share(value)} of the time"
            plain += ", where a coin gets 50%"
        elif value >= 0.005:
            plain = f"it explains {_share(value)} of the variation in the label"
        else:
            plain = "its predictions are no closer than those rows' own average"
        rows = self._rows()
        return f"{rows[0].upper()}{rows[1:]}, {plain} ({figure}). {self._aside()}".strip()

    def against_baselines(self) -> str:
        """The best baseline, and the best booster if that is another."""
        if not self._rivals:
            return "None was run, so nothing says whether another model would do better."
        best, booster = self._rivals[0], self._best_booster()
        roles = {"booster": booster, "baseline": best} if booster is not best else {"baseline": best}
        return " ".join(
            f"It is {rival.on_these_rows} the best {role}, {_ROLES.get(rival.name, rival.name)} "
            f"({self.headline.name} {number(rival.score, '.3f')}; "
            f"our lead {number(rival.lead.value, '+.3f')}, "
            f"{interval(rival.lead.low, rival.lead.high, '+.3f')}){rival.remark}."
            for role, rival in reversed(roles.items())
        )

    def errors(self) -> str:
        """For a number: its bias, and how often its interval holds."""
        if self.headline is AUC:
            return ""
        runs = self._backtest.runs_of(self._backtest.chosen) if self._backtest else [self.standing.run]
        # Runs of release 0.2.0 have neither a bias nor a level.
        names = ["mae", "bias", "coverage", "interval_level"]
        mae, bias, coverage, level = pd.DataFrame(runs).reindex(columns=names).mean()
        text = f"On average it is off by {_amount(mae)}"
        if abs(bias) > 0:
            text += f", and predicts {_amount(abs(bias))} too {'high' if bias > 0 else 'low'} (its bias)"
        if np.isnan(coverage):
            return f"{text}."
        promised = percent(USUAL_LEVEL if np.isnan(level) else round(level, 9))
        return f"{text}. Its {promised} interval holds {_share(coverage)} of those labels."

    def _best_booster(self) -> _Rival:
        """Without one, the best baseline."""
        return next((each for each in self._rivals if method_of(each.name) in BOOSTERS), self._rivals[0])

    def _against_chance(self) -> str:
        if self.skill != "unclear":
            return f"{self.skill} than chance"
        if self.score.value <= self.headline.chance:
            return "no better than chance here, though that is too little to go by"
        return "not clearly better than chance"

    def _rows(self) -> str:
        if backtest := self._backtest:
            unit = f"{backtest.about.unit}s" if backtest.is_in_time else f"folds of {backtest.about.column}"
            return f"on average over {len(backtest.folds)} {unit}, each kept out of training"
        rows, which = f"{self.standing.run['n_rows']:,.0f}", self._shifted_rows
        if self.standing.split != "ood_test":
            return f"on {rows} held-out rows, which measure no shift"
        return f"on {rows} unseen shifted rows" + f" ({which})" * bool(which)

    def _aside(self) -> str:
        if backtest := self._backtest:
            worst = backtest.worst(backtest.chosen)
            return (
                f"The worst is {worst}, with {number(backtest.score(backtest.chosen, worst).value, '.3f')}."
            )
        if not self._unshifted:
            return ""
        return f"On rows like those of training it scores {number(self._unshifted.value, '.3f')}."

    def _on_test_rows(self) -> Iterator[_Rival]:
        for lead in self.standing.leads.to_dict("records"):
            remark = ""
            if mean := self.standing.over_seeds(lead):
                remark = f"; over {mean['n_seeds']} seeds it is {verdict_in_words(mean)}"
            own = self._estimate(lead, "difference")
            yield _Rival(
                lead["baseline"],
                self.score.value - own.value,
                own,
                remark,
                mean is None or verdict(mean) == verdict(lead),
            )

    def _across_folds(self, backtest: BacktestResults) -> Iterator[_Rival]:
        for name in backtest.baselines():
            if lead := backtest.lead(backtest.chosen, name):
                own = Estimate(lead.over_rows.value, *lead.across_folds)
                remark = f"; it leads in {lead.n_ahead} of {lead.n_folds} folds"
                yield _Rival(name, backtest.mean(name).value, own, remark)

    def _estimate(self, row: Mapping[str, Any], key: str = "") -> Estimate:
        return Estimate(
            *(row.get(f"{key or self.headline.key}{end}", np.nan) for end in ("", "_low", "_high"))
        )


def _share(value: float) -> str:
    """Nothing short of all is rounded up to it."""
    return "over 99%" if 0.995 <= value < 1 else f"{value:.0%}"


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
