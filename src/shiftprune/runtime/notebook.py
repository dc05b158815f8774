"""HTML for a notebook's cells. All text is escaped, and no style reaches beyond its own element."""

from collections.abc import Iterable
from html import escape

import pandas as pd

_MOST_ROWS = 200
# Notebooks would otherwise set the text between two dollar signs as a formula.
_NO_FORMULAS = 'class="tex2jax_ignore mathjax_ignore"'
_LEFT = 'style="text-align: left; vertical-align: top"'
_HEADING = 'style="text-align: left; vertical-align: top; white-space: nowrap"'


def card(title: str, facts: Iterable[tuple[str, str]], table: pd.DataFrame | None = None) -> str:
    """A title, headings with their answers, and any table, in the notebook's own theme."""
    rows = "".join(
        f"<tr><th {_HEADING}>{escape(name)}</th>{_cell(text)}</tr>" for name, text in facts if text
    )
    listed = f"<table>{rows}</table>" if rows else ""
    below = "" if table is None or table.empty else _table(table)
    return f"<div {_NO_FORMULAS}><p><strong>{escape(title)}</strong></p>{listed}{below}</div>"


def framed(page: str, fallback: str) -> str:
    """A whole page in a frame, which keeps its styles in. Viewers that drop frames are left `fallback`."""
    # Without this, a link to a section would load the notebook itself into the frame.
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
    style = "width: 100%; height: 44rem; border: 1px solid #ccc; background: white; resize: vertical"
    return (
        f'<div {_NO_FORMULAS}><iframe title="The report" sandbox style="{style}" srcdoc="{escape(page)}">'
        f"{escape(fallback)}</iframe></div>"
    )


def _table(table: pd.DataFrame) -> str:
    is_number = [pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes]
    head = "".join(
        f"<th {'' if right else _LEFT}>{escape(str(name))}</th>"
        for name, right in zip(table, is_number, strict=True)
    )
    body = "".join(
        f"<tr>{''.join(map(_cell, row))}</tr>" for row in table[:_MOST_ROWS].itertuples(index=False)
    )
    rest = f"<p>And {len(table) - _MOST_ROWS:,} more.</p>" if len(table) > _MOST_ROWS else ""
    return (
        '<div style="max-height: 24rem; overflow: auto">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>{rest}"
    )


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"<td>{value:{',.0f' if abs(value) >= 1000 else '.4g'}}</td>"
    return f"<td {_LEFT}>{escape(str(value))}</td>"
