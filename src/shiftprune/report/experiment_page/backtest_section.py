"""A backtest: each fold, a picture of them, and what holds across them."""

from collections.abc import Iterator

import numpy as np

from shiftprune.report.parts.blocks import Block, Cell, Facts, Picture, Table, interval, number
from shiftprune.report.parts.canvas import BLUE, GREEN, VERMILION, canvas, line_styles, shorten
from shiftprune.report.results.backtest import BacktestResults
from shiftprune.report.results.statistics import FROZEN

_BASELINES_DRAWN = 3
_MOST_FOLDS_ACROSS = 6
_LETTERS_ACROSS = 70


def backtest_section(backtest: BacktestResults) -> Iterator[Block]:
    yield backtest.opening()
    yield Facts(list(backtest.facts()))
    name, dataset = backtest.headline.name, backtest.dataset
    yield Picture(
        f"{dataset}: {name} by fold, with the best baselines. Bars are 95% intervals over the fold's rows.",
        backtest_picture(backtest),
    )
    if backtest.kept:
        yield (
            f"frozen is the model that was trained for {backtest.folds[0]}, never changed. adapted is that "
            "model, corrected before each later fold by the labels that have come since. All others are "
            "retrained each time. What paid is judged on the later folds."
            if backtest.is_in_time
            else "frozen has seen no row of the fold, and adapted is corrected by a tenth of its labels. "
            "All methods are judged on the other nine tenths."
        )
    header = ["Method", "Mean", "Worst fold", f"Lead of {backtest.chosen}"]
    yield Table(f"{name} across the folds of {dataset}", header, list(_across_folds(backtest)))
    yield (
        "Under a mean or a lead is its 95% t interval across folds, and a triangle marks a lead that "
        "excludes zero. Folds share most of their training rows, so these intervals are somewhat too narrow."
    )
    cells = [[_cell(backtest, variant, fold) for fold in backtest.folds] for variant in backtest.variants]
    folds = [f"{fold} ({backtest.n_rows[fold]:,.0f} rows)" for fold in backtest.folds]
    down, across, title = backtest.variants, folds, "Method"
    if len(folds) > _MOST_FOLDS_ACROSS:
        down, across, title, cells = across, down, "Fold", list(map(list, zip(*cells, strict=True)))
    rows: list[list[Cell | str]] = [[first, *row] for first, row in zip(down, cells, strict=True)]
    yield Table(f"{name} in each fold of {dataset}, with its interval over rows", [title, *across], rows)


def backtest_picture(backtest: BacktestResults) -> bytes:
    """Periods are joined by lines. Sites have no order, so their marks stand side by side."""
    baselines = backtest.baselines()[:_BASELINES_DRAWN]
    colours = {FROZEN: BLUE, "adapted": GREEN}
    ours = {backtest.chosen: VERMILION} | {each: colours[way] for way, each in backtest.kept.items()}
    styles = {
        each: {"color": colour, "label": each, "linewidth": 1.9, "zorder": 3} for each, colour in ours.items()
    }
    styles[backtest.chosen] |= {"zorder": 4, "label": f"{backtest.chosen} (chosen)"}
    styles |= {each: style | {"zorder": 2} for each, style in line_styles(baselines).items()}
    places, joined = np.arange(len(backtest.folds)), backtest.is_in_time
    offsets = (np.arange(len(styles)) - (len(styles) - 1) / 2) * (0.015 if joined else 0.1)
    with canvas([""], backtest.about.column, backtest.headline.name) as drawing:
        (panel,) = drawing.panels
        for (variant, style), offset, marker in zip(styles.items(), offsets, "osDv^P", strict=False):
            values, lows, highs = zip(
                *(backtest.score(variant, fold) for fold in backtest.folds), strict=True
            )
            line = {} if joined else {"linestyle": "none"}
            panel.plot(places + offset, values, marker=marker, markersize=5, **style | line)
            if variant == backtest.chosen or not joined:
                panel.vlines(places + offset, lows, highs, colors=style["color"], linewidth=1.2)
        shown = slice(None, None, 1 + len(places) // 25)
        names = [shorten(fold, 24) for fold in backtest.folds[shown]]
        slant = {"rotation": 35, "ha": "right"} if len(names) * max(map(len, names)) > _LETTERS_ACROSS else {}
        panel.set_xticks(places[shown], names, **slant)
        panel.set_xlim(-0.5, len(places) - 0.5)
        drawing.legend()
        return drawing.png()


def _across_folds(backtest: BacktestResults) -> Iterator[list[Cell | str]]:
    best = backtest.scores.mean(axis=1, skipna=False).max()
    for variant in backtest.variants:
        mean, worst = backtest.mean(variant), backtest.worst(variant)
        lead = None if variant == backtest.chosen else backtest.lead(backtest.chosen, variant)
        ahead: Cell | str = ""
        if lead:
            details = [interval(*lead.across_folds, "+.4f"), f"ahead in {lead.n_ahead} of {lead.n_folds}"]
            ahead = Cell(number(lead.over_rows.value, "+.4f"), details, lead.verdict)
        yield [
            variant,
            Cell(
                number(mean.value), [interval(mean.low, mean.high)], "best" * bool(mean.value >= best - 1e-12)
            ),
            Cell(number(backtest.score(variant, worst).value), [worst]),
            ahead,
        ]


def _cell(backtest: BacktestResults, variant: str, fold: str) -> Cell:
    value, low, high = backtest.score(variant, fold)
    return Cell(number(value), [interval(low, high)], "best" * bool(value == backtest.scores[fold].max()))
