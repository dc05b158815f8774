"""Where the table starts and ends among rows of values that may also hold a title and footnotes."""

import re
from collections.abc import Sequence

Row = Sequence[object]

ROWS_SEARCHED = 200
_TOTALS = {"total", "totals", "grand total", "sum"}
_FIGURES = re.compile(r"\W*\d[\d\W]*")


def n_filled(row: Row) -> int:
    return sum(bool(str(value).strip()) for value in row)


def header_position(rows: Sequence[Row]) -> int:
    """The first row that spans the table. Titles and remarks above it fill fewer values."""
    counts = [n_filled(row) for row in rows[:ROWS_SEARCHED]]
    if not any(counts):
        return 0
    # The widest row may be a broken one, so the width is one that two rows reach.
    widest = sorted(filter(None, counts))[-2:]
    width = widest[0] if widest[0] > 1 else widest[-1]
    header, *below = (at for at, count in enumerate(counts) if count > width / 2)
    for at in below:
        if counts[at] < counts[header] or _has_figures(rows[at][:1]):
            break
        if counts[at] > counts[header]:
            # pandas leaves the first value of the header empty, above its index.
            lacks_index_name = counts[at] == counts[header] + 1 and not n_filled(rows[header][:1])
            if lacks_index_name or _has_figures(rows[at]):
                break
            header = at
        elif counts[at] >= width:
            break
    return header


def n_footer_rows(rows: Sequence[Row]) -> int:
    """How many of the last rows are not data: remarks below an empty row, and a row of totals."""
    footer = 0
    for count, row in enumerate(reversed(rows), start=1):
        filled = n_filled(row)
        if filled > 1 or (filled and len(str(row[0]).split()) < 2):
            break
        footer = footer if filled else count
    return footer + _ends_in_totals(rows[: len(rows) - footer])


def _has_figures(row: Row) -> bool:
    """Whether a value is a number or a date, which a name like `30d_readmit` is not."""
    return any(_FIGURES.fullmatch(str(value)) for value in row)


def _ends_in_totals(rows: Sequence[Row]) -> bool:
    # "Total" may be a real level, but then it comes in full rows, or more than once.
    labelled = [bool(row) and str(row[0]).strip(" :").casefold() in _TOTALS for row in rows]
    return len(rows) > 2 and labelled[-1] and sum(labelled) == 1 and n_filled(rows[-1]) < n_filled(rows[-2])
