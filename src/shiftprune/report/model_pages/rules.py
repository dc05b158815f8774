"""A model of rules, written out in full, with what more or fewer rules would give."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from shiftprune.model.model import Model, rule_tables_of
from shiftprune.model.rule_tables import MISSING
from shiftprune.report.parts.blocks import Block, Picture, Table, difference_cell, number
from shiftprune.report.parts.canvas import BLUE, GREY, VERMILION, canvas, line_styles, shorten
from shiftprune.report.parts.headlines import headline_of

_MOST_COLUMNS_DRAWN, _MOST_LEVELS_DRAWN = 12, 12
_RULES_SHOWN = 50


@dataclass(frozen=True)
class Printout:
    """Plain data, which a run stores.

    Attributes:
        tables: The columns of each CSV file, by its name.
        costs: By split, the headline metric less that of as many rules without constraints.
    """

    tables: Mapping[str, Mapping[str, list[Any]]]
    directions: Mapping[str, int]
    unit: str
    costs: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Model) -> Self:
        tables = {"rules": model.rules(), "curves": model.curves(), "rule_front": model.rule_front()}
        plain = {name: table.to_dict("list") for name, table in tables.items()}
        return cls(plain, rule_tables_of(model).rulebook.directions, model.target.effect_unit)

    def frames(self) -> dict[str, pd.DataFrame]:
        return {name: pd.DataFrame(columns) for name, columns in self.tables.items()}


def rule_section(printout: Printout) -> Iterator[Block]:
    rules, curves, front = (printout.frames()[name] for name in ("rules", "curves", "rule_front"))
    effects = [name for name in rules if name.startswith("effect_")] or ["effect"]
    headings = [name.removeprefix("effect_") if len(effects) > 1 else "Effect" for name in effects]
    yield (
        f"This is the whole model. A row's {printout.unit} is the base, plus the effect of each of the "
        f"{len(rules):,} rules that holds for it, plus one effect for each column. A missing number meets a "
        "comparison only where the rule says so."
    )
    for name in curves["column"][curves["kind"] == "log"]:
        yield f"The effect of the exposure, {name}, is its logarithm: each prediction is in proportion to it."
    curves = curves[curves["kind"] != "log"]
    yield from _constraints(printout, front)
    lines = [
        [row["rule"], *(number(row[name], "+.3g") for name in effects), f"{row['share']:.1%}"]
        for row in rules.to_dict("records")
    ]
    header = ["Rule", *headings, "Training rows"]
    yield Table("The rules, the weightiest first", header, lines[:_RULES_SHOWN])
    if len(lines) > _RULES_SHOWN:
        yield Table(
            f"The other {len(lines) - _RULES_SHOWN:,} rules", header, lines[_RULES_SHOWN:], folded=True
        )
    if len(curves) > 1:
        yield Picture(
            "The columns whose own effects differ most. A curve is straight between its points, and flat "
            "beyond its ends. The rules add to these effects.",
            _curve_picture(curves[1:], effects, printout.unit),
        )
    lines = [
        [row["column"], row["value"], *(number(row[name], "+.4g") for name in effects)]
        for row in curves.to_dict("records")
    ]
    yield Table("The base, and every column's effects", ["Column", "Value", *headings], lines, 2, folded=True)
    yield Picture(
        "What fewer rules gave, beside the same curves. Where the lines level off, more rules add little. "
        "Fidelity is the share of the teacher's answers that the model reproduces.",
        front_picture(front),
    )


def front_picture(front: pd.DataFrame) -> bytes:
    titles = {front.columns[-1]: f"{_metric(front)} on validation", "fidelity": "Fidelity to the teacher"}
    with canvas(list(titles.values()), "Rules", "") as drawing:
        for panel, name in zip(drawing.panels, titles, strict=True):
            panel.plot(front["rules"], front[name].astype(float), "o-", color=BLUE, markersize=4)
            panel.plot(
                *front[["rules", name]].astype(float).iloc[-1],
                "*",
                color=VERMILION,
                markersize=14,
                label="this model",
            )
            panel.locator_params(axis="x", integer=True)
        drawing.legend()
        return drawing.png()


def _metric(front: pd.DataFrame) -> str:
    return headline_of(front.columns[-1].removeprefix("validation_")).name


def _constraints(printout: Printout, front: pd.DataFrame) -> Iterator[Block]:
    for direction, verb in ((1, "lowers"), (-1, "raises")):
        if names := [name for name, own in printout.directions.items() if own == direction]:
            yield f"For every possible row, a higher {' or '.join(names)} never {verb} the prediction."
    if printout.costs:
        yield "Of the baselines, XGBoost, CatBoost and LightGBM are given the same constraints."
        yield Table(
            f"What the constraints cost: {_metric(front)} minus that of the same recipe without them",
            list(printout.costs),
            [[difference_cell(each) for each in printout.costs.values()]],
            n_names=0,
        )


def _curve_picture(curves: pd.DataFrame, effects: list[str], unit: str) -> bytes:
    by_column = dict(list(curves.groupby("column", sort=False)))
    names = sorted(by_column, key=lambda name: -np.ptp(by_column[name][effects], axis=0).max())[
        :_MOST_COLUMNS_DRAWN
    ]
    styles = line_styles(name.removeprefix("effect_") for name in effects)
    with canvas(names, "", f"Effect on {unit}", height=2.7, sharey=True) as drawing:
        for panel, name in zip(drawing.panels, names, strict=True):
            points, is_curve = by_column[name], by_column[name]["kind"].iloc[0] == "curve"
            if is_curve and len(points) > 2:
                points = points[points["value"] != MISSING]
                places = pd.to_numeric(points["value"], errors="coerce")
                places = places if places.notna().all() else pd.to_datetime(points["value"], format="ISO8601")
                line = {}
            else:
                points = points.loc[points["effect"].abs().nlargest(_MOST_LEVELS_DRAWN).index.sort_values()]
                places, line = pd.Series(range(len(points))), {"linestyle": ""}
                panel.set_xticks(places, [shorten(each, 12) for each in points["value"]])
            panel.axhline(0, color=GREY, linewidth=0.8)
            for effect, style in zip(effects, styles.values(), strict=True):
                panel.plot(places, points[effect], marker="o", markersize=4, **style | line)
            panel.tick_params(
                axis="x", labelrotation=0 if places.dtype.kind != "M" and not line else 45, labelsize=8
            )
            if not panel.get_subplotspec().is_first_col():
                panel.set_ylabel("")
        if len(effects) > 1:
            drawing.legend()
        return drawing.png()
