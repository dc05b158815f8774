"""From the target column to labels: positions among the classes, or numbers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from shiftprune.encoding.column import Column
from shiftprune.runtime.errors import InputError, unknown
from shiftprune.tables.notes import Notes
from shiftprune.tables.numerals import number_in
from shiftprune.tables.values import distinct, kind_of, levels_of, listed, text_of
from shiftprune.targets import Kind, Label, LabelColumn, Target
from shiftprune.targets.inferring import AFFIRMATIVE, NEGATIVE, check_class_count, checked_kind, infer_kind

UNLABELLED = 255
# A class that the source rows lack.
UNKNOWN = 254
_LARGEST_NUMBER = 1e150


@dataclass(frozen=True)
class ClassLabelling:
    """Which class each value of the target column counts as. `positions` has one for each of `keys`."""

    classes: tuple[Label, ...]
    keys: tuple[str, ...]
    positions: tuple[int, ...]

    @classmethod
    def of_two(cls, name: str, written: dict[str, Label], positive: Sequence[Any]) -> Self:
        keys = list(written)
        if len(keys) > 2 and not positive:
            raise InputError(
                f"The target column {name!r} has {len(keys):,} classes: {listed(written.values())}. "
                "Name the positive one with `positive`; all the others then count as negative."
            )
        chosen = set()
        for value in positive:
            if (key := matching_key(value, keys)) is None:
                raise unknown(f"`positive` value of column {name!r}:", value, written.values())
            chosen.add(key)
        chosen = chosen or {max(keys, key=_positiveness)}
        if len(chosen) == len(keys):
            raise InputError(f"`positive` names every class of {name!r}. Leave at least one negative.")
        yes = [written[key] for key in keys if key in chosen]
        no = [written[key] for key in keys if key not in chosen]
        classes = (no[0], yes[0])
        if len(keys) > 2:
            joined = " or ".join(map(str, yes))
            classes = (str(no[0]) if len(no) == 1 else f"not {joined}", joined)
        return cls(classes, tuple(keys), tuple(int(key in chosen) for key in keys))

    @classmethod
    def of_each(cls, written: dict[str, Label]) -> Self:
        """Every value is a class. They are sorted, as scikit-learn expects."""
        keys = sorted(written, key=lambda key: label_order(written[key]))
        return cls(tuple(written[key] for key in keys), tuple(keys), tuple(range(len(keys))))

    @property
    def is_evident(self) -> bool:
        """Whether the labels themselves say which is positive, as yes and no or 1 and 0 do."""
        numbers = {number_in(key) for key in self.keys}
        meanings = {_positiveness(key)[:2] for key in self.keys}
        return numbers in ({0, 1}, {-1, 1}) or len(meanings) > 1

    def column(self, name: str) -> Column:
        """How to read the labels of a further table. They tell a file's codes from the words for them."""
        return Column(name, "category", tuple(filter(None, self.keys)), has_other=True)

    def labels(self, values: pd.Series, source: str, notes: Notes) -> tuple[np.ndarray, np.ndarray]:
        """One uint8 a row, and whether the row has a label at all."""
        codes, keys = levels_of(values)
        known = dict(zip(self.keys, self.positions, strict=True))
        labels, is_new = [], []
        for key in keys:
            match = key if not key or key in known else matching_key(key, self.keys)
            is_new.append(match is None)
            if match is None and len(known) == 2:
                raise InputError(
                    f"{source} has the label {key!r}, but the classes are {listed(self.classes)}. "
                    "Spell the labels alike in every table."
                )
            # Beside a named positive class, every other value is negative.
            other = 0 if len(self.classes) == 2 else UNKNOWN
            labels.append(known.get(match or "", other) if key else UNLABELLED)
        # A model of release 0.1.0 does not know its negative labels, and has the empty key for them.
        if len(self.classes) == 2 and "" not in known:
            self._warn(values[np.array(is_new, bool)[codes]], source, notes)
        found = np.array(labels, np.uint8)[codes]
        return found, found != UNLABELLED

    def warn_of_new(self, values: pd.Series, source: np.ndarray, shifted: np.ndarray, notes: Notes) -> None:
        """Name the labels that count as negative, though only the `shifted` rows have them."""
        if len(self.keys) > len(self.classes):
            codes, negative = levels_of(values)[0], self.labels(values, "The table", notes)[0] == 0
            self._warn(values[shifted & negative & ~np.isin(codes, codes[source])], "The table", notes)

    def _warn(self, new: pd.Series, source: str, notes: Notes) -> None:
        if len(new):
            notes.warn(
                f"{source} has {len(new):,} rows with a label that training never saw: "
                f"{listed(map(text_of, new.unique()))}. They count as negative. If one means "
                f"{self.classes[1]!r}, spell it as in training."
            )


@dataclass(frozen=True)
class NumberLabelling:
    """Reads the target column as numbers. `spelling` is its decimal mark in the main table."""

    spelling: str = ""
    classes: tuple[Label, ...] = ()

    def column(self, name: str) -> Column:
        return Column(name, "number", spelling=self.spelling)

    def warn_of_new(self, values: pd.Series, source: np.ndarray, shifted: np.ndarray, notes: Notes) -> None:
        """Any number is a label like the others."""

    def labels(self, raw: pd.Series, source: str, notes: Notes) -> tuple[np.ndarray, np.ndarray]:
        if kind_of(raw) == "date":
            raise InputError(f"The target column {raw.name!r} holds dates. Give a number, such as days.")
        numbers = raw.astype(float) if raw.dtype.kind == "b" else raw
        values = self.column(str(raw.name)).values(numbers)
        if n_wild := np.count_nonzero(np.abs(values) > _LARGEST_NUMBER):
            raise InputError(
                f"{source} has {n_wild:,} rows in which the target {raw.name!r} is infinite, or beyond "
                f"{_LARGEST_NUMBER:g}. Correct those cells, or empty them to leave the rows out."
            )
        return values, ~np.isnan(values)


Labelling = ClassLabelling | NumberLabelling


def infer_labelling(
    values: pd.Series,
    task: object = None,
    positive: Sequence[Any] = (),
    *,
    spelling: str = "",
    are_codes: bool = False,
) -> Labelling:
    """How to read the target column: as the user's `task` says, or else as its values suggest."""
    name = f"The target column {values.name!r}"
    kind: Kind | None = checked_kind(task) if task is not None else "binary" if positive else None
    if positive and kind != "binary":
        raise InputError(f"`positive` makes two classes, but `task` is {kind}. Leave one of them out.")
    # Spelling out each of a million prices would take a long time, and could only confirm this.
    is_continuous = (
        kind is None and not are_codes and kind_of(values) != "category" and values.nunique() > 1000
    )
    if kind == "regression" or is_continuous:
        return NumberLabelling(spelling)
    written, counts = _commonest_spellings(values)
    if len(written) < 2:
        held = f"only one class, {listed(written.values())}" if written else "no labels"
        raise InputError(f"{name} holds {held}. It needs two classes, or a number that varies.")
    kind = kind or infer_kind(name, {written[key]: counts[key] for key in written}, are_codes=are_codes)
    if kind == "regression":
        return NumberLabelling(spelling)
    if kind == "binary" or len(written) == 2:
        return ClassLabelling.of_two(str(values.name), written, positive)
    check_class_count(name, len(written))
    return ClassLabelling.of_each(written)


def label_column(name: str, labelling: Labelling, weight: str | None, group: str | None) -> LabelColumn:
    """What a model keeps of a labelling, besides its classes."""
    if isinstance(labelling, NumberLabelling):
        return LabelColumn(name, spelling=labelling.spelling, weight=weight, group=group)
    is_merged = len(labelling.keys) > len(labelling.classes)
    pairs = list(zip(labelling.keys, labelling.positions, strict=True)) if is_merged else []
    positive, negative = (tuple(key for key, at in pairs if at == position) for position in (1, 0))
    return LabelColumn(name, positive, negative, weight=weight, group=group)


def labelling_of(target: Target) -> Labelling:
    """How to read further labels for a fitted model."""
    column = target.column or LabelColumn("")
    if not target.classes:
        return NumberLabelling(column.spelling)
    keys = [text_of(label).casefold() for label in target.classes]
    positions = {key: at for at, key in enumerate(keys)}
    if target.column is None and len(keys) == 2 and (" or " in keys[1] or keys[0] == f"not {keys[1]}"):
        # Release 0.1.0 kept only the names that it gave to merged classes. The empty key matches no label.
        positions = {"": 0} | dict.fromkeys(keys[1].split(" or "), 1) | positions
    positions |= dict.fromkeys(column.negative, 0) | dict.fromkeys(column.positive, 1)
    return ClassLabelling(target.classes, tuple(positions), tuple(positions.values()))


def label_order(label: Any) -> tuple[bool, Any]:
    """A key for sorting. Numbers come before text, since the two cannot be compared."""
    return isinstance(label, str), label


def matching_key(value: Any, keys: Sequence[str]) -> str | None:
    """The level that `value` names: by its text, or else as the only one that is the same number."""
    key = text_of(value).casefold()
    if key in keys:
        return key
    number = number_in(key)
    alike = [other for other in keys if number_in(other) == number] if number is not None else []
    return alike[0] if len(alike) == 1 else None


def as_label(value: Any) -> Label:
    """The value as JSON can hold it."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, Label) else text_of(value)


def _commonest_spellings(raw: pd.Series) -> tuple[dict[str, Label], Counter[str]]:
    """By key, the label as it is most often written, and its number of rows."""
    codes, values = distinct(raw)
    written: dict[str, Label] = {}
    sizes, counts = np.bincount(codes), Counter[str]()
    for at in np.argsort(-sizes, kind="stable"):
        value = as_label(values[at])
        if text := text_of(value):
            whole = isinstance(value, float) and value.is_integer()
            written.setdefault(
                text.casefold(), text if isinstance(value, str) else int(value) if whole else value
            )
            counts[text.casefold()] += int(sizes[at])
    return dict(sorted(written.items())), counts


def _positiveness(key: str) -> tuple[bool, bool, float, str]:
    negated = key in NEGATIVE or key.startswith(("no ", "not ", "non-", "no-", "no_", "not_"))
    return key in AFFIRMATIVE, not negated, number_in(key) or 0, key
