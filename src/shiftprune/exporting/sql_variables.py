"""The first steps of a query, from raw columns to the variables that the trees test."""

import re
from collections.abc import Mapping

from shiftprune.encoding import Column
from shiftprune.encoding.cycles import CYCLES, Cycle
from shiftprune.exporting.level_texts import decimal_texts, level_texts
from shiftprune.exporting.raw_model import RawModel
from shiftprune.exporting.sql_dates import date_steps
from shiftprune.exporting.sql_numbers import number_steps
from shiftprune.exporting.sql_text import Step, case, double, identifier, literal, replaced
from shiftprune.exporting.sql_values import MISSING_LISTS, as_text, is_filled

# DuckDB drops its dot in lower case.
_DOTTED_I = "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}"
_LONGEST_STEM = 24


def variable_names(model: RawModel) -> list[str]:
    """Each column's name in plain letters, with its position so that none is a keyword or another's."""
    stems = ("_".join(re.findall("[a-z][a-z0-9]*", column.name.lower())) for column in model.columns)
    names = [f"{stem[:_LONGEST_STEM] or 'column'}_{at}" for at, stem in enumerate(stems)]
    parts = [
        f"{name}_{column.calendar[k]}" if k < len(column.calendar) else ""
        for k in range(len(CYCLES))
        for name, column in zip(names, model.columns, strict=True)
    ]
    return names + [f"{name}_rate" for name in names] + parts


def variable_steps(model: RawModel) -> list[Step]:
    """Each column has steps of its own, and its results are then passed on until all have finished."""
    names, used, n_columns = variable_names(model), model.used_variables, len(model.columns)
    chains, of_levels = [], _level_name_steps if model.has_rules else _level_steps
    for at, column in model.used_columns.items():
        name, read = names[at], {"number": number_steps, "date": date_steps, "category": of_levels}
        chains.append(read[column.kind](name, f"source.{identifier(column.name)}", column))
        if n_columns + at in used and not model.has_rules:
            *rates, other = map(literal, model.rates(at))
            rate = double(case(enumerate(rates), other, name))
            chains[-1].append({name: name, names[n_columns + at]: rate})
        parts = {
            each: cycle for each, cycle in model.cycles.items() if each % n_columns == at and each in used
        }
        if parts:
            chains[-1].append(
                {name: name} | {names[each]: _slot(name, cycle) for each, cycle in parts.items()}
            )
    steps: list[Step] = [{} for _ in range(max(map(len, chains), default=1))]
    for chain in chains:
        for at, step in enumerate(steps):
            step.update(chain[at] if at < len(chain) else {name: name for name in chain[-1]})
    steps[0] |= MISSING_LISTS
    return steps


def _slot(days: str, cycle: Cycle) -> str:
    counted = f"FLOOR(({days} + {literal(cycle.offset)}) * {literal(float(cycle.slots_a_day))})"
    n_slots = len(cycle.levels)
    return f"COALESCE({counted} - {n_slots} * FLOOR({counted} / {literal(float(n_slots))}), {n_slots})"


def _level_steps(name: str, value: str, column: Column) -> list[Step]:
    """To the level's position in `all_levels`."""
    decimals = _looked_up(f"RTRIM({name}, '0')", decimal_texts(column), len(column.all_levels.levels))
    return [*_text_steps(name, value, column), {name: _looked_up(name, level_texts(column, " "), decimals)}]


def _level_name_steps(name: str, value: str, column: Column) -> list[Step]:
    """To the level itself. Most texts are that already, and any unknown one may stay as it is."""
    levels, decimals = column.all_levels.levels, decimal_texts(column)
    others = {
        text: levels[at]
        for text, at in level_texts(column, " ").items()
        if text != levels[at] or decimals.get(text.rstrip("0"), at) != at
    }
    rest = _looked_up(f"RTRIM({name}, '0')", {text: levels[at] for text, at in decimals.items()}, name)
    return [*_text_steps(name, value, column), {name: _looked_up(name, others, rest)}]


def _text_steps(name: str, value: str, column: Column) -> list[Step]:
    """To a text in lower case, which is empty for a missing value."""
    text, dotted = f"TRIM({name})", _DOTTED_I.casefold()
    has_dotted = any(dotted in level for level in column.all_levels.levels)
    lower = f"LOWER({replaced(text, [(_DOTTED_I, dotted)] * has_dotted)})"
    return [{name: as_text(value)}, {name: case([(is_filled(text, "missing_levels"), lower)], "''")}]


def _looked_up(subject: str, results: Mapping[str, object], otherwise: object) -> str:
    return case(((literal(text), literal(each)) for text, each in results.items()), otherwise, subject)
