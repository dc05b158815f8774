"""The pieces that a page is made of. All their text is plain, and the template escapes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from shiftprune.report.parts.headlines import ALL_DATASETS, headline_of
from shiftprune.report.parts.verdict import Verdict

UNDEFINED = "n/a"


@dataclass(frozen=True)
class Cell:
    text: str
    details: Sequence[str] = ()
    style: str = ""


@dataclass(frozen=True)
class Table:
    """The first `n_names` columns are text, and the others numbers. A folded table opens on a click."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    n_names: int = 1
    folded: bool = False


@dataclass(frozen=True)
class Picture:
    caption: str
    png: bytes


@dataclass(frozen=True)
class Items:
    caption: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Short answers, each beside its heading. An answer may have several lines."""

    facts: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Commands:
    caption: str
    commands: Sequence[str]


Block = str | Table | Picture | Items | Facts | Commands | Verdict


def number(value: Any, spec: str = ".4f") -> str:
    return UNDEFINED if pd.isna(value) else format(value, spec).replace("-", "\N{MINUS SIGN}")


def interval(low: Any, high: Any, spec: str = ".4f") -> str:
    return f"{number(low, spec)} to {number(high, spec)}"


def score_cell(row: Mapping[str, Any], best: bool = False) -> Cell:
    """The row's AUC or R², over its intervals."""
    key = headline_of(*(name for name in row if not pd.isna(row[name]))).key
    return Cell(number(row.get(key)), _intervals(row, key, ".4f"), "best" if best else "")


def difference_cell(row: Mapping[str, Any], best: bool = False) -> Cell:
    return Cell(number(row["difference"], "+.4f"), _intervals(row, "difference", "+.4f"), verdict(row))


def verdict(row: Mapping[str, Any]) -> str:
    """A lead counts when the interval over rows, and that over seeds if there is one, exclude zero."""
    if row["difference_low"] > 0 and not row.get("difference_seeds_low", 1) <= 0:
        return "ahead"
    return (
        "behind" if row["difference_high"] < 0 and not row.get("difference_seeds_high", -1) >= 0 else "level"
    )


def verdict_in_words(row: Mapping[str, Any]) -> str:
    """The `verdict`. If only the seeds stand in the way of a lead, it says so."""
    over_rows = verdict({name: row[name] for name in ("difference_low", "difference_high")})
    if over_rows == "level":
        return "not clearly different"
    return (
        over_rows if verdict(row) == over_rows else f"{over_rows} on these rows, but not clearly over seeds"
    )


def grid(
    caption: str,
    rows: pd.DataFrame,
    down: Mapping[str, str],
    across: str,
    cell: Callable[[Mapping[str, Any], bool], Cell],
    folded: bool = False,
) -> Table:
    """Pivot `rows`. `down` maps the columns that name a row to their headings.

    `cell` is told whether its row has the column's highest score.
    """
    columns = sorted(dict.fromkeys(rows[across]), key=lambda column: column != ALL_DATASETS)
    key = headline_of(*rows).key
    highest = rows.groupby(across)[key].max() if key in rows and len(rows) > len(columns) else {}
    cells: dict[tuple[str, ...], dict[str, Cell]] = {}
    for row in rows.to_dict("records"):
        best = row[across] in highest and row[key] == highest[row[across]]
        cells.setdefault(tuple(str(row[name]) for name in down), {})[row[across]] = cell(row, best)
    body = [[*names, *(found.get(column, "") for column in columns)] for names, found in cells.items()]
    return Table(caption, [*down.values(), *columns], body, len(down), folded)


def _intervals(row: Mapping[str, Any], value: str, spec: str) -> list[str]:
    over_rows = interval(row.get(f"{value}_low"), row.get(f"{value}_high"), spec)
    if row.get("n_seeds", 1) < 2:
        return [over_rows]
    margin = (row[f"{value}_seeds_high"] - row[f"{value}_seeds_low"]) / 2
    return [over_rows, f"\N{PLUS-MINUS SIGN}{number(margin)}, {row['n_seeds']} seeds"]
