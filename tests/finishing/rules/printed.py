"""Scores worked out from the printed tables alone, as a reader would."""

import json
import re

import numpy as np
import pandas as pd

_LEVEL = r'"(?:[^"\\]|\\.)*"|missing'
_VALUE = r"\d{4}-\d\d-\d\d(?: [\d:.]+)?|-?[\d.]+(?:e[+-]\d+)?"
_SLOT = r"\d\d:00|\d+ \w{3}|\w{3}"
_SEASONS = pd.Timestamp(0) + pd.to_timedelta(np.round(np.arange(48) * 365.2425 / 48), "D")
_CYCLES = {
    "hour": [f"{hour:02}:00" for hour in range(24)],
    "weekday": ["mon", "tue", "wed", "thu", "fri", "sat", "sun"],
    "season": [f"{day.day} {day:%b}".lower() for day in _SEASONS],
}


def scores(model, rows):
    curves, rules = model.curves(), model.rules()
    effects = [name for name in rules if name.startswith("effect_")] or ["effect"]
    total = np.tile(curves[effects].to_numpy()[0], (len(rows), 1))
    for name, points in curves[1:].groupby("column"):
        if points["kind"].iloc[0] == "log":
            total += np.outer(np.log(rows[name]), points[effects])
            continue
        total += np.column_stack([_looked_up(points, each, _values(rows, name)) for each in effects])
    for rule, effect in zip(rules["rule"], rules[effects].to_numpy(), strict=True):
        total += np.outer(np.all(conditions(rule, rows), axis=0), effect)
    return total if len(effects) > 1 else total[:, 0]


def conditions(rule, rows):
    """For each phrase of the rule, the rows that meet it."""
    name, found = f"(?P<name>{'|'.join(map(re.escape, sorted(rows, key=len, reverse=True)))})", []
    forms = {
        rf"(?P<cycle>hour|weekday|season) of {name} is "
        rf"(?P<first>{_SLOT})(?: to (?P<last>{_SLOT}))?": _in_span,
        rf"{name} is (?P<verb>not |none of |one of |)(?P<levels>(?:(?:{_LEVEL})(?:, )?)+)": _among,
        rf"{name} > (?P<low>{_VALUE})": _between,
        rf"(?:(?P<low>{_VALUE}) < )?{name} <= (?P<high>{_VALUE})": _between,
    }
    while rule:
        matches = (
            (re.match(rf"\(?{form}(?P<missing> or missing\))?(?: and |$)", rule), form) for form in forms
        )
        match, form = next((match, form) for match, form in matches if match)
        parts = match.groupdict()
        values, or_missing = rows[parts.pop("name")], bool(parts.pop("missing"))
        found.append(np.asarray(forms[form](values, **parts) | (values.isna() & or_missing)))
        rule = rule[match.end() :]
    return found


def _between(values, low=None, high=None):
    read = pd.Timestamp if values.dtype.kind == "M" else float
    return (values > read(low) if low else True) & (values <= read(high) if high else True)


def _among(values, verb, levels):
    named = [json.loads(each) for each in re.findall(_LEVEL, levels) if each != "missing"]
    holds = values.astype(str).isin(named) | (values.isna() & levels.endswith("missing"))
    return ~holds if verb.startswith("no") else holds


def _in_span(values, cycle, first, last):
    names = _CYCLES[cycle]
    return _slots(values, cycle).isin(names[names.index(first) : names.index(last or first) + 1])


def _slots(dates, cycle):
    days = (dates - pd.Timestamp(0)) / pd.Timedelta(days=1)
    slots = {
        "hour": dates.dt.hour,
        "weekday": dates.dt.day_of_week,
        "season": (days * 48 / 365.2425).round() % 48,
    }
    return slots[cycle].map(dict(enumerate(_CYCLES[cycle])))


def _values(rows, name):
    if name in rows:
        return rows[name]
    cycle, date = name.split(" of ", 1)
    return _slots(rows[date], cycle)


def _looked_up(points, effect, values):
    table = dict(zip(points["value"], points[effect], strict=True))
    if points["kind"].iloc[0] == "table":
        texts = values.astype(str).where(values.notna(), "(missing)")
        return texts.map(table).fillna(table["(any other)"]).to_numpy(float)
    if_missing = table.pop("(missing)")
    if values.dtype.kind == "M":
        knots = (pd.to_datetime(list(table), format="ISO8601") - pd.Timestamp(0)).total_seconds()
        values = (values - pd.Timestamp(0)).dt.total_seconds()
    else:
        knots = list(map(float, table))
    return np.where(values.isna(), if_missing, np.interp(values, knots, list(table.values())))
