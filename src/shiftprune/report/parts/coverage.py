"""The tables and the picture that show how well an interval holds, for any page."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

from shiftprune.evaluation.coverage import SIZES, is_clearly_short
from shiftprune.model.interval import percent
from shiftprune.report.parts.blocks import Block, Cell, Picture, Table, interval, number
from shiftprune.report.parts.canvas import COLOURS, GREY, canvas, shorten

Line = Mapping[str, Any]

_HEADINGS = ["Rows", "Holds", "Mean width", "Interval score", "Bias"]
TERMS = (
    "The interval score is the width plus a penalty for each label outside, so lower is better. Bias is the "
    "mean of the prediction minus the label. Small figures are 95% intervals of the share held, and a "
    "triangle marks one that is clearly short."
)


def coverage_table(caption: str, names: Sequence[str], lines: Mapping[Any, Line]) -> Table:
    """A row for each of `lines`, whose keys are tuples that go under `names`."""
    rows: list[list[Cell | str]] = [[*key, *_cells(line)] for key, line in lines.items()]
    return Table(caption, [*names, *_HEADINGS], rows, len(names))


def by_size_blocks(whose: str, by_name: Mapping[str, Sequence[Line]], heading: str) -> Iterator[Block]:
    """`by_name` holds `coverage_by_size` for each split or model, which `heading` says."""
    if any(len(lines) > 1 for lines in by_name.values()):
        yield Picture(
            f"Coverage by size of prediction{whose}. The dashed line is the aim.", _picture(by_name)
        )
    lines = {(name, line["predictions"], _span(line)): line for name, own in by_name.items() for line in own}
    yield coverage_table(
        f"The interval by size of prediction{whose}", [heading, "Predictions", "Range"], lines
    )


def _span(line: Line) -> str:
    return interval(line["prediction_from"], line["prediction_to"], ",.5g")


def _cells(line: Line) -> list[Cell]:
    ends = interval(line["coverage_low"], line["coverage_high"], ".1%")
    held = Cell(number(line["coverage"], ".1%"), [ends], "behind" if is_clearly_short(line) else "")
    sizes = (Cell(number(line[key], ",.5g")) for key in ("interval_width", "interval_score"))
    return [Cell(f"{line['n_rows']:,}"), held, *sizes, Cell(number(line["bias"], "+,.4g"))]


def _picture(by_name: Mapping[str, Sequence[Line]]) -> bytes:
    level = next(iter(by_name.values()))[0]["interval_level"]
    title = f"Does the {percent(level)} interval hold for small and large predictions?"
    with canvas([title], "Rows by their prediction", "Labels inside the interval (%)", height=3.2) as drawing:
        (panel,) = drawing.panels
        styles = zip(by_name.items(), cycle(COLOURS), cycle("osD^"))
        for at, ((name, (_, *fifths)), colour, marker) in enumerate(styles):
            places = [
                SIZES.index(line["predictions"]) + 0.06 * (at - (len(by_name) - 1) / 2) for line in fifths
            ]
            held, low, high = (
                [100 * line[f"coverage{end}"] for line in fifths] for end in ("", "_low", "_high")
            )
            panel.plot(places, held, color=colour, marker=marker, label=shorten(name, 60))
            panel.vlines(places, low, high, color=colour, linewidth=1)
        panel.axhline(100 * level, color=GREY, linestyle="--", linewidth=1)
        panel.set_xticks(range(len(SIZES)), SIZES)
        drawing.legend()
        return drawing.png()
