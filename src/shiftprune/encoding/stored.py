"""An encoder's columns as plain data, in the oldest format that can hold them."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pydantic

from shiftprune.encoding.column import Column
from shiftprune.encoding.level_rates import N_FOLDS
from shiftprune.runtime.errors import InputError

_FIELDS_OF_FORMAT_1 = {"name", "kind", "levels", "has_other", "lookalikes", "spelling"}
# With the format that each needs.
_LATER_FIELDS = {"cuts": 2, "rates": 2, "calendar": 3, "is_exposure": 3}
_NOTATION = ("unit", "has_strays", "written")


def columns_to_dict(columns: Sequence[Column]) -> dict[str, Any]:
    entries = json.loads(json.dumps([asdict(column) for column in columns]))
    # Kept beside the columns, where a reader of format 1 overlooks them.
    beside = {"summaries": [entry["summary"] for entry in entries]}
    if any(notations := [{field: entry[field] for field in _NOTATION if entry[field]} for entry in entries]):
        beside["notations"] = notations
    entries = [
        {
            field: value
            for field, value in entry.items()
            if field in _FIELDS_OF_FORMAT_1 or (field in _LATER_FIELDS and value)
        }
        for entry in entries
    ]
    version = max(_LATER_FIELDS.get(field, 1) for entry in entries for field in entry)
    return {"format_version": version, "columns": entries, **beside}


def columns_from_dict(stored: Any) -> tuple[Column, ...]:
    try:
        entries = stored["columns"]
        summaries = stored.get("summaries") or [None] * len(entries)
        parts = zip(entries, summaries, stored.get("notations", [{}] * len(entries)), strict=True)
        text = json.dumps([notation | entry | {"summary": summary} for entry, summary, notation in parts])
        columns = pydantic.TypeAdapter(tuple[Column, ...]).validate_json(text, strict=True)
        has_its_fields = all(set(entry) - set(_LATER_FIELDS) == _FIELDS_OF_FORMAT_1 for entry in entries)
        if columns and has_its_fields and all(map(_is_sound, columns)):
            return columns
    except (ValueError, LookupError, TypeError):
        pass
    raise InputError("The stored description of the columns is damaged. Restore it or train again.")


def _is_sound(column: Column) -> bool:
    levels, rates = column.all_levels.levels, column.rates
    return (
        len(set(levels)) == len(levels)
        and (column.kind == "date" or not column.calendar)
        and bool(np.isfinite(column.cuts).all())
        and list(column.cuts) == sorted(column.cuts)
        and (column.summary is None or len(column.summary.magnitudes) in (0, 3))
        and (
            rates is None
            or (
                len(rates.by_fold) in (0, N_FOLDS)
                and all(len(each) == len(levels) + 1 for each in (rates.values, *rates.by_fold))
            )
        )
    )
