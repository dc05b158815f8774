"""Text that has two meanings, such as `1,234` or `01/02/24`, and the one place that chooses between them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import pandas as pd

from shiftprune.runtime.errors import InputError
from shiftprune.tables.dates import read_date, read_dates, seems_year_first
from shiftprune.tables.numerals import COMMA, POINT, is_lettered_code, read_number, read_numbers
from shiftprune.tables.units import without_unit
from shiftprune.tables.values import NOT_A_VALUE, ColumnKind, distinct, listed, text_of

_TRUTHS = {"true": "1", "false": "0"}
_REMEDIES = {
    "number": "Write numbers like 1234.5, with no thousands separator, and leave unknown ones empty.",
    "date": "Write dates like 2024-01-31, and leave unknown ones empty.",
}


class ParsedColumn:
    """A column's values under each decimal mark, or each date order. `spellings` are those that fit it.

    A number may be followed by `unit`. With `skip_strays`, texts that no spelling can read are `skipped`:
    they count as missing.
    """

    def __init__(
        self, raw: pd.Series, kind: ColumnKind, unit: str = "", *, skip_strays: bool = False
    ) -> None:
        self.name, self.kind, self.unit = str(raw.name), kind, unit
        self._codes, values = distinct(raw)
        self.texts = [text_of(value) for value in values]
        keys = [_key(text, unit) for text in self.texts]
        self._by_spelling = (
            read_numbers([_TRUTHS.get(key, key) for key in keys]) if kind == "number" else read_dates(keys)
        )
        if kind == "number":
            typed = np.array([isinstance(value, float | Decimal) for value in values], bool)
            for numbers in self._by_spelling.values():
                numbers[typed] = self._by_spelling[POINT][typed]
        filled = np.array([key not in NOT_A_VALUE for key in keys], bool)
        self._is_skipped = filled & np.isnan(np.fmax(*self._by_spelling.values())) & skip_strays
        self._is_filled, wanted = filled, filled & ~self._is_skipped
        self.skipped = [self.texts[at] for at in np.flatnonzero(self._is_skipped)]
        self._unread = {spelling: np.isnan(read) & wanted for spelling, read in self._by_spelling.items()}
        self.spellings = [spelling for spelling, unread in self._unread.items() if not unread.any()]

    @property
    def doubtful(self) -> str | None:
        """A text whose value depends on the spelling, if the column itself does not settle which it is."""
        if len(self.spellings) < 2:
            return None
        one, other = self._by_spelling.values()
        differing = np.flatnonzero((one != other) & ~np.isnan(one))
        return self.texts[differing[0]] if len(differing) else None

    @property
    def n_filled(self) -> int:
        return int(self._is_filled[self._codes].sum())

    @property
    def n_skipped(self) -> int:
        return int(self._is_skipped[self._codes].sum())

    @property
    def skipping(self) -> str:
        """A sentence on what was skipped."""
        return (
            f"Column {self.name!r} holds {self.kind}s{self._in_unit} but also {listed(self.skipped, 5)}, "
            f"read as missing in {self.n_skipped:,} of {len(self._codes):,} rows."
        )

    @property
    def _in_unit(self) -> str:
        return f" in {self.unit!r}" if self.unit else ""

    def unread(self, spelling: str) -> list[str]:
        return [self.texts[at] for at in np.flatnonzero(self._unread[spelling])]

    def strays(self) -> tuple[list[str], float]:
        """The texts that the best spelling cannot read, and their share of the rows."""
        best = min(self._unread, key=lambda spelling: np.count_nonzero(self._unread[spelling]))
        return self.unread(best), float(self._unread[best][self._codes].mean())

    def values(self, spelling: str) -> np.ndarray:
        """One float a row, NaN where missing. Dates are days since 1970."""
        return self._by_spelling[spelling][self._codes]

    def refusal(self, text: str, fault: str = "") -> InputError:
        if not fault:
            readable = any(not unread[self.texts.index(text)] for unread in self._unread.values())
            fault = "is spelt unlike its other values" if readable else f"is not a {self.kind}{self._in_unit}"
        remedy = _REMEDIES[self.kind]
        if self.kind == "number" and is_lettered_code(text):
            remedy = "If the column is codes, name it with `categorical` at training."
        return InputError(f"Column {self.name!r} holds {text[:60]!r}, which {fault}. {remedy}")


@dataclass
class Resolver:
    """Settles the decimal marks and date orders of one table, at training and at prediction.

    A column has one spelling throughout, so a single `1,5` or `13/02/24` proves it. Failing that, the
    table's other columns decide, then the training table. What is still in doubt is refused.

    Attributes:
        likely_mark: The decimal mark that goes with the file's separator, if any. None for a frame.
        proved: The spelling of each column that has proved one.
        warn: Given at training, where a guess from the separator is allowed if it is announced.
    """

    likely_mark: str | None = None
    proved: dict[str, str] = field(default_factory=dict)
    warn: Callable[[str], None] | None = None

    def observe(self, parsed: ParsedColumn) -> None:
        if len(parsed.spellings) == 1:
            self.proved.setdefault(parsed.name, parsed.spellings[0])

    def read(self, parsed: ParsedColumn, trained: str = "") -> np.ndarray:
        return parsed.values(self.settle(parsed, trained))

    def settle(self, parsed: ParsedColumn, trained: str = "") -> str:
        """The spelling of some values of a column. `trained` is the one it had in the training table."""
        self.observe(parsed)
        if not parsed.spellings:
            raise parsed.refusal(parsed.strays()[0][0])
        if (own := self.proved.get(parsed.name)) and own not in parsed.spellings:
            raise parsed.refusal(parsed.unread(own)[0])
        if parsed.kind == "date" and (text := seems_year_first(parsed.texts)):
            raise parsed.refusal(text, "is ambiguous: year first or year last")
        if own or not (text := parsed.doubtful):
            return own or parsed.spellings[0]
        others = set(self.proved.values()) & set(parsed.spellings)
        if len(others) == 1:
            return others.pop()
        if parsed.kind == "number" and not (others and "," in text):
            trained = self._assumed_mark(parsed.name, parsed.texts, text, trained)
        if not trained:
            raise parsed.refusal(text, f"is ambiguous: {' or '.join(parsed.spellings)}")
        return trained

    def _assumed_mark(self, name: str, texts: list[str], text: str, trained: str) -> str:
        if self.warn and self.likely_mark == (POINT if "," in text else COMMA):
            self.warn(
                f"Column {name!r} holds {text!r}, which was read with a decimal point. If the table "
                "uses decimal commas, save it again without thousands separators and with decimal points."
            )
            return POINT
        if not self.warn and "," not in text:
            # Software writes 1.234 for a fraction, even where the training table wrote it for a thousand.
            if self.likely_mark == POINT:
                return POINT
            if self.likely_mark is None and trained == COMMA:
                return ""
        return trained or ("" if any("," in other for other in texts) else POINT)


def read_text(text: str, kind: ColumnKind, unit: str, trained: str) -> float:
    """What a column of this one text is read as, without pandas or Arrow.

    Raises ValueError where the column would be refused or warned of, and for an unusual date.
    """
    text = text_of(text)
    if (key := _key(text, unit)) in NOT_A_VALUE:
        return np.nan
    by_spelling = read_number(_TRUTHS.get(key, key)) if kind == "number" else read_date(key)
    if len(values := set(by_spelling.values())) == 1:
        return values.pop()
    spelling = Resolver()._assumed_mark("", [text], text, trained) if kind == "number" else trained
    if spelling not in by_spelling:
        raise ValueError
    return by_spelling[spelling]


def _key(text: str, unit: str) -> str:
    return (without_unit(text, unit) if unit else text).casefold()
