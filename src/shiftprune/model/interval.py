"""A model's prediction interval: how far it reaches below and above each row's prediction."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from shiftprune.encoding import Column, Encoder
from shiftprune.model.linear import LinearPart
from shiftprune.targets import Target
from shiftprune.targets.formulas import Formulas
from shiftprune.task.periods import spell_time

# In multiples of the horizon that was tested. The width stops growing at the last.
_HORIZONS = np.append(0, 2.0 ** np.arange(-6, 6))
_LEAST_SHOWN = 1.005


@dataclass(frozen=True)
class Widening:
    """What rows of held-out sites and periods added to the squared errors, as a multiple of the usual ones.

    Attributes:
        sites: For any new site. None if no site was held out.
        periods: For rows that are `horizon` later than `latest`, and in proportion for other times, as in a
            random walk. None if no period was held out.
        horizon: How much later than the fitted rows the latest held-out ones were, on average.
        latest: The last time that the model has seen.
    """

    sites: float | None = None
    periods: float | None = None
    horizon: float = 1.0
    latest: float = 0.0

    def factor(self, horizons: Any = 1.0) -> Any:
        """How many times wider the interval is, this many horizons after `latest`."""
        return np.sqrt(1 + (self.sites or 0) + (self.periods or 0) * horizons)


@dataclass(frozen=True, eq=False, repr=False)
class Interval:
    """Each side is a curve in the prediction, times a factor for each of a few columns, times the widening.

    `print` it to read how it was made, and what it cannot promise.

    Attributes:
        level: The share of labels that it is meant to hold.
        knots, below, above: The two curves, in the label's units. They are flat beyond their ends.
        columns, log_factors: The columns that the width follows, and a table for each.
        time: The time column, if the model reads it. Otherwise every row is widened as for one horizon.
        n_rows: The number of rows whose errors set the width.
        is_renewed: Whether those were the rows of `adapt`.
    """

    level: float
    knots: np.ndarray
    below: np.ndarray
    above: np.ndarray
    columns: tuple[Column, ...] = ()
    log_factors: LinearPart = field(default_factory=lambda: LinearPart(np.array(0.0), [], []))
    widening: Widening = field(default_factory=Widening)
    time: Column | None = None
    n_rows: int = 0
    is_renewed: bool = False

    @cached_property
    def tables(self) -> tuple[Encoder, LinearPart]:
        """The logarithm of all the factors together, with the columns that it reads."""
        own, widening = self.log_factors, self.widening
        if self.time is None or not widening.periods:
            part = LinearPart(own.intercept + np.log(widening.factor()), own.knots, own.values)
            return Encoder(self.columns), part
        knots, firsts = np.unique(widening.latest + widening.horizon * _HORIZONS, return_index=True)
        # The last entry is for a row without a time.
        values = np.log(widening.factor(np.append(_HORIZONS[firsts], 1)))
        part = LinearPart(own.intercept, [*own.knots, knots], [*own.values, values])
        return Encoder((*self.columns, self.time)), part

    def reaches(self, rows: pd.DataFrame | dict, predictions: np.ndarray) -> np.ndarray:
        """How far each row's interval goes below its prediction, and above it. Shaped (2, rows)."""
        encoder, part = self.tables
        log_factors = part.intercept
        if encoder.columns:
            record, variables = encoder.reader.of_record(rows), encoder.reader.term_variables
            batches = encoder.compact(encoder.as_frame(rows)) if record is None else [record]
            log_factors = np.concatenate([part.compact_scores(each, variables) for each in batches])
        sides = [np.interp(predictions, self.knots, side) for side in (self.below, self.above)]
        return np.exp(log_factors) * np.array(sides)

    def ends(self, target: Target, rows: pd.DataFrame | dict, predictions: np.ndarray) -> np.ndarray:
        """Each row's `low` and `high`, shaped (2, rows)."""
        below, above = self.reaches(rows, predictions)
        return np.array([target.floored(predictions - below), predictions + above])

    def exported(self, target: Target, formulas: Formulas, prediction: str, log_factor: str) -> list[str]:
        """`ends` as expressions. `log_factor` is the sum of `tables`."""
        factor = formulas.exp(log_factor)
        steps = (formulas.interpolate(prediction, self.knots, side) for side in (-self.below, self.above))
        low, high = (formulas.add(prediction, formulas.multiply(step, factor)) for step in steps)
        return [target.exported_floor(formulas, low), high]

    def sentences(self) -> Iterator[str]:
        """How it was made, and what it cannot promise."""
        rows = "labelled rows that it was adapted to" if self.is_renewed else "validation rows"
        yield f"The {percent(self.level)} interval is set by the errors on {self.n_rows:,} {rows}."
        if (self.n_rows + 1) * (1 - self.level) < 1 - 1e-9:
            yield "Those are too few to show this level, so it reaches beyond their worst error by a guess."
        if followed := ["the prediction"] * (len(self.knots) > 1) + [each.name for each in self.columns]:
            yield f"Its width follows {', '.join(followed)}."
        widening = self.widening
        if widening.sites is not None:
            yield f"Held-out sites {_by(widening.factor(0))}."
        if widening.periods is not None:
            yield f"Held-out periods {_by(widening.factor() / widening.factor(0))}{self._when()}."
        if widening.sites is None and widening.periods is None:
            untested = "" if self.is_renewed else ", since no period or site was held out"
            yield f"It holds for rows like those, and promises nothing under a shift{untested}."
        else:
            yield "It cannot promise to hold under a shift that is larger than those, or of another kind."

    def _when(self) -> str:
        if self.time is None or self.widening.factor() / self.widening.factor(0) < _LEAST_SHOWN:
            return ""
        is_date, horizon = self.time.kind == "date", self.widening.horizon
        latest, span = spell_time(self.widening.latest, is_date), f"{horizon:,.{0 if horizon > 9 else 1}f}"
        return (
            f" where {self.time.name} is {span}{' days' * is_date} past {latest}: "
            f"not at all up to {latest}, and more further on"
        )

    def __repr__(self) -> str:
        return " ".join(self.sentences())

    def to_dict(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("level", "n_rows", "is_renewed")},
            "widening": asdict(self.widening),
            **{name: getattr(self, name).tolist() for name in ("knots", "below", "above")},
            "columns": self.columns and Encoder(self.columns).to_dict(),
            "log_factors": self.log_factors.to_dict(),
            "time": self.time and Encoder((self.time,)).to_dict(),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        knots, *sides = np.array([stored[name] for name in ("knots", "below", "above")], float)
        encoder = Encoder.from_dict(stored["columns"]) if stored["columns"] else Encoder(())
        widening = Widening(**stored["widening"])
        sizes = np.append(sides, [widening.sites or 0, widening.periods or 0, widening.horizon])
        is_finite = np.isfinite([*knots, *sizes, widening.latest]).all()
        is_ordered = len(knots) and (np.diff(knots) > 0).all()
        if not (is_finite and is_ordered and sizes.min() >= 0 and 0 < stored["level"] < 1):
            raise ValueError("its interval is not valid")
        return cls(
            stored["level"],
            knots,
            sides[0],
            sides[1],
            encoder.columns,
            LinearPart.from_dict(stored["log_factors"], encoder),
            widening,
            Encoder.from_dict(stored["time"]).columns[0] if stored["time"] else None,
            stored["n_rows"],
            stored["is_renewed"],
        )


def percent(level: float) -> str:
    return f"{100 * level:.6g}%"


def _by(factor: float) -> str:
    return f"make it {factor:.2f} times as wide" if factor >= _LEAST_SHOWN else "showed no need to widen it"
