"""The steps that read a column of dates as days since 1970. The engines have no date function in common."""

from shiftprune.encoding import Column
from shiftprune.exporting.date_layouts import Layout, date_layouts
from shiftprune.exporting.sql_text import DIGITS, Step, case, double, either, literal, replaced
from shiftprune.exporting.sql_values import is_filled, is_text, spaces, trimmed

_DAYS_FROM_MARCH_OF_YEAR_0_TO_1970 = 719_468
_SECONDS_A_DAY = 86_400
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTHS = {name: at + 1 for at, name in enumerate(_MONTH_NAMES)} | {
    f"q{at + 1}-": 3 * at + 1 for at in range(4)
}


def date_steps(name: str, value: str, column: Column) -> list[Step]:
    # JSON has dates in ISO 8601, whatever the DateStyle of a PostgreSQL session.
    text = either("CAST(", "(TO_JSON(ARRAY[") + value + either(" AS TEXT)", ']) ->> 0) COLLATE "C"')
    lower, layouts = trimmed(name, column), date_layouts(column)
    steps = [{name: text}, {name: case([(is_filled(lower), lower)])}]
    if layouts or column.has_strays:
        steps += _iso_steps(name, layouts, column)
    if column.has_strays:
        flag = f"{name}_is_text"
        steps[0][flag], steps[1][flag], steps[2][flag] = is_text(value), flag, flag
    clock, zone, blank = f"{name}_clock", f"{name}_zone", spaces(column)
    time = f"LTRIM(SUBSTR({name}, 11), {literal(f'{blank}at,:')})"
    if layouts:
        time = case([(f"SUBSTR({time}, 2, 1) = ':'", "'0'")], "''") + f" || {time}"
    after = f"LTRIM({time}, '{DIGITS}:.')"
    steps.append({name: name, clock: f"SUBSTR({time}, 1, LENGTH({time}) - LENGTH({after}))", zone: after})
    hour, offset = _field(clock, 1, 2), f"REPLACE(TRIM({zone}, {literal(f'{blank}ampzutcg')}), ':', '')"
    if any(f"{half}m" in shape for shape in column.written for half in "ap"):
        halves = [
            ("'am'", f"{hour} - 12 * FLOOR({hour} / 12)"),
            ("'pm'", f"{hour} + 12 - 12 * FLOOR({hour} / 12)"),
        ]
        hour = case(halves, hour, f"SUBSTR(LTRIM({zone}, {literal(blank)}), 1, 2)")
    sign = case([("'-'", -1)], 1, f"SUBSTR({offset}, 1, 1)")
    ahead = f"3600 * {_field(offset, 1, 3)} + {sign} * (60 * {_field(offset, 4, 2)} + {_field(offset, 6, 2)})"
    seconds = f"3600 * {hour} + 60 * {_field(clock, 4, 2)} + {_field(clock, 7, 12)} - ({ahead})"
    days = f"(({_whole_days(name)}) * {_SECONDS_A_DAY} + {seconds}) / {_SECONDS_A_DAY}"
    return [*steps, {name: case([(_is_iso(name), days)], double(name))}]


def _iso_steps(name: str, layouts: list[Layout], column: Column) -> list[Step]:
    """Respell the date as 2024-01-31, and leave whatever follows it."""
    shape = f"{name}_shape"
    branches = [
        (f"SUBSTR({shape}, 1, {len(each.pattern)}) LIKE {literal(each.pattern)}", _respelt(name, each))
        for each in layouts
    ]
    is_sound = f"SUBSTR({shape}, 1, 10) = '1111-11-11' OR NOT {name}_is_text"
    steps = [
        {name: name, shape: replaced(name, [(digit, "1") for digit in DIGITS if digit != "1"]) + " || ' '"},
        {name: case([*branches, (is_sound, name)]) if column.has_strays else case(branches, name)},
    ]
    if any("month_name" in each.fields for each in layouts):
        word = f"SUBSTR({name}, 6, 3)"
        month = case(((literal(each), f"'{number:02}-'") for each, number in _MONTHS.items()), word, word)
        steps.append({name: f"SUBSTR({name}, 1, 5) || {month} || SUBSTR({name}, 9)"})
    return steps


def _respelt(name: str, layout: Layout) -> str:
    def part(role: str) -> str:
        start, width = layout.fields[role]
        text = f"SUBSTR({name}, {start}, {min(width, 3) if role == 'month_name' else width})"
        if role == "year" and width == 2:
            return case([(f"{double(text)} < 69", "'20'")], "'19'") + f" || {text}"
        if role == "month" or (role == "month_name" and width == 2):
            text += " || '-'"
        return f"'0' || {text}" if width == 1 else text

    month = part("month" if "month" in layout.fields else "month_name")
    day = part("day") if "day" in layout.fields else "'01'"
    return f"{part('year')} || '-' || {month} || {day} || SUBSTR({name}, {len(layout.pattern)})"


def _is_iso(name: str) -> str:
    return f"SUBSTR({name}, 1, 10) LIKE '____-__-__'"


def _field(text: str, start: int, length: int) -> str:
    """A number within a text, or 0 if the text ends before it."""
    part = f"NULLIF(SUBSTR({text}, {start}, {length}), '')"
    return f"COALESCE({double(part)}, 0)"


def _whole_days(name: str) -> str:
    year, month, day = (double(f"SUBSTR({name}, {span})") for span in ("1, 4", "6, 2", "9, 2"))
    # Years that start in March have their leap day last.
    is_early = case([(f"{month} < 3", 1)], 0)
    year, month = f"({year} - {is_early})", f"({month} - 3 + 12 * {is_early})"
    leap_days = f"FLOOR({year} / 4) - FLOOR({year} / 100) + FLOOR({year} / 400)"
    day_of_year = f"FLOOR((153 * {month} + 2) / 5) + {day} - 1"
    return f"365 * {year} + {leap_days} + {day_of_year} - {_DAYS_FROM_MARCH_OF_YEAR_0_TO_1970}"
