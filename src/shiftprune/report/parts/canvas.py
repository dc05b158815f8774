"""The look that all pictures share. Matplotlib is imported on first use, and pyplot never."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from typing import Any

# Okabe and Ito's palette. Baselines differ by their dashes too, so colour is never the only cue.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
GREY = "#999999"
COLOURS = (BLUE, VERMILION, GREEN)
_LINE_COLOURS = (ORANGE, PURPLE, "#666666", "black", SKY, GREY)
_DASHES = ("-.", (0, (5, 1)), "--", "-", (0, (3, 1, 1, 1, 1, 1)), ":", (0, (1, 3)))
_STYLE = {
    "text.parse_math": False,
    "font.size": 10,
    "pdf.fonttype": 42,
    "svg.hashsalt": "shiftprune",
    "axes.titlesize": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "figure.constrained_layout.hspace": 0.07,
    "figure.constrained_layout.wspace": 0.05,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.handlelength": 3,
}
DOTS_PER_INCH = 144
_INCHES_A_LETTER = 0.08


class Png(bytes):
    """A picture that can also be saved in a vector format, until it leaves this process."""

    figure: Any

    def saved_as(self, ending: str) -> bytes:
        buffer, undated = io.BytesIO(), {"svg": {"Date": None}, "pdf": {"CreationDate": None}}[ending]
        with _styled():
            # The layout was settled for the PNG, and is most of the cost.
            self.figure.set_layout_engine("none")
            self.figure.savefig(buffer, format=ending, metadata=undated)
        return buffer.getvalue()

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return bytes, (bytes(self),)


@dataclass
class Canvas:
    figure: Any
    panels: list[Any]

    def legend(self) -> None:
        """One legend below the panels, with each label once."""
        handles = {}
        for panel in self.panels:
            for handle, label in zip(*panel.get_legend_handles_labels(), strict=True):
                handles[shorten(label, 70)] = handle
        width, height = self.figure.get_size_inches()
        n_columns = max(1, int(width / (0.8 + _INCHES_A_LETTER * max(map(len, handles), default=0))))
        self.figure.set_size_inches(width, height + 0.23 * math.ceil(len(handles) / n_columns))
        self.figure.legend(handles.values(), handles, loc="outside lower center", ncols=n_columns)

    def png(self) -> bytes:
        buffer = io.BytesIO()
        self.figure.savefig(buffer, format="png", dpi=DOTS_PER_INCH)
        png = Png(buffer.getvalue())
        png.figure = self.figure
        return png


@contextmanager
def canvas(
    titles: Sequence[str], x: str, y: str, *, n_columns: int = 0, height: float = 0, **sharing: Any
) -> Iterator[Canvas]:
    """A panel for each title, with labelled axes. Draw and call `png` inside the block."""
    from matplotlib.figure import Figure

    n_columns = n_columns or (2 if len(titles) == 4 else min(len(titles), 3))
    n_rows = math.ceil(len(titles) / n_columns)
    width = {1: 7.5, 2: 9.5}.get(n_columns, 11)
    height = height or (4.0 if len(titles) == 1 else 3.2)
    with _styled():
        figure = Figure(figsize=(width, height * n_rows), layout="constrained")
        panels = list(figure.subplots(n_rows, n_columns, squeeze=False, **sharing).flat)
        for spare in panels[len(titles) :]:
            spare.remove()
        for panel, title in zip(panels, titles, strict=False):
            panel.set(
                title=wrap(title, 100 // n_columns + 5), xlabel=wrap(x, 90 // n_columns), ylabel=wrap(y)
            )
        yield Canvas(figure, panels[: len(titles)])


@contextmanager
def _styled() -> Iterator[None]:
    from matplotlib import style

    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes; the tables spell it out.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def line_styles(labels: Iterable[str]) -> dict[str, dict[str, Any]]:
    """A baseline always looks the same; other lines are bolder, and take colours in turn."""
    from shiftprune.baselines import BASELINES
    from shiftprune.report.results.statistics import method_of

    baseline_lines = dict(zip(BASELINES, zip(cycle(_LINE_COLOURS), cycle(_DASHES)), strict=False))
    styles, n_ours = {}, 0
    for label in dict.fromkeys(labels):
        if (method := method_of(label)) in baseline_lines:
            colour, dashes = baseline_lines[method]
            styles[label] = {"color": colour, "linestyle": dashes, "linewidth": 1.2}
        else:
            turn, position = divmod(n_ours, len(COLOURS))
            dashes = ("-", "--", ":")[turn % 3]
            styles[label] = {"color": COLOURS[position], "linestyle": dashes, "linewidth": 1.9, "zorder": 3}
            n_ours += 1
    return {label: {**style, "label": label} for label, style in styles.items()}


def shorten(text: str, width: int) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= width else f"{text[: width - 1]}\N{HORIZONTAL ELLIPSIS}"


def wrap(text: str, width: int = 34) -> str:
    return textwrap.fill(shorten(text, 3 * width), width)
