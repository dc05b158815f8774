"""Whether a label is two classes, several, or a number."""

from collections.abc import Mapping
from typing import cast, get_args

from shiftprune.runtime.errors import InputError, unknown
from shiftprune.tables.numerals import number_in
from shiftprune.tables.values import NOT_A_VALUE, key_of, listed
from shiftprune.targets import Kind, Label
from shiftprune.targets.multiclass import MOST_CLASSES

AFFIRMATIVE = {"yes", "y", "true", "t", "positive", "pos", "+", "ja", "oui", "si", "sí"}
NEGATIVE = {"no", "n", "false", "f", "negative", "neg", "-", "none", "nein", "non"}

# Whole numbers with no more values than this may as well be codes of classes as a count or a rating.
_MOST_DOUBTFUL_VALUES = 20
_STRAY_SHARE = 0.002
_FEWEST_ROWS_OF_A_CLASS = 3


def checked_kind(task: object) -> Kind:
    if key_of(task) not in get_args(Kind):
        raise unknown("`task`", str(task), get_args(Kind))
    return cast(Kind, key_of(task))


def infer_kind(name: str, counts: Mapping[Label, int], *, are_codes: bool) -> Kind:
    """`counts` has the rows of each distinct label. Where the labels leave a doubt, the user is asked."""
    if len(counts) <= 2:
        return "binary"
    keys = [key_of(label) for label in counts]
    numbers = [number_in(key) for key in keys if key not in NOT_A_VALUE]
    held = f"{name} has {len(counts):,} values: {listed(counts)}."
    if not are_codes and numbers and None not in numbers:
        if len(numbers) > _MOST_DOUBTFUL_VALUES or not all(float(each or 0).is_integer() for each in numbers):
            return "regression"
        raise InputError(
            f"{held} They could be classes or amounts. Set `task` to multiclass or to regression, "
            "or name the positive class with `positive`."
        )
    # Reading these as numbers either works, as with decimal commas, or names the values that are in the way.
    n_with_digits = sum(key.lstrip("-+$€£ ")[:1].isdigit() for key in keys)
    if not are_codes and len(keys) > MOST_CLASSES and 2 * n_with_digits > len(keys):
        return "regression"
    if doubt := _why_maybe_two_classes(keys, list(counts.values())):
        raise InputError(
            f"{held} {doubt} Correct the labels, or name the positive class with `positive`. "
            "If they are classes in their own right, set `task` to multiclass."
        )
    return "multiclass"


def check_class_count(name: str, n_classes: int) -> None:
    if n_classes > MOST_CLASSES:
        raise InputError(
            f"{name} has {n_classes:,} classes, above the limit of {MOST_CLASSES}. Merge the rare ones, "
            "name one with `positive`, or set `task` to regression if they are amounts."
        )


def _why_maybe_two_classes(keys: list[str], counts: list[int]) -> str:
    respelt = len({key.rstrip(".,;!") for key in keys}) < len(keys)
    yes, no = AFFIRMATIVE | {"1"}, NEGATIVE | {"0"}
    if respelt or set(keys) <= yes | no:
        return "Some look like two spellings of one class."
    if set(keys) & AFFIRMATIVE and set(keys) & NEGATIVE and len(set(keys) - NOT_A_VALUE - NEGATIVE) == 1:
        return "Some look like missing labels."
    second, *others = sorted(counts, reverse=True)[1:]
    few = max(_FEWEST_ROWS_OF_A_CLASS, _STRAY_SHARE * sum(counts))
    return "All but two are so rare that they may be slips." if max(others) < few <= second / 5 else ""
