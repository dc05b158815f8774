"""A page's figures as SVG and PDF, and its tables as LaTeX, for use in a paper."""

import re
from collections.abc import Iterable

from shiftprune.report.parts.blocks import Block, Cell, Picture, Table
from shiftprune.report.parts.canvas import Png

_LONGEST_NAME = 60
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "\n": " ", "\r": " "}
    | {"\N{MINUS SIGN}": "$-$", "\N{PLUS-MINUS SIGN}": r"$\pm$", "²": "$^2$", "µ": r"$\mu$"}
)
_MARKED = {"best": "\\textbf{{{}}}", "ahead": "{}$^\\uparrow$", "behind": "{}$^\\downarrow$"}


def export_files(blocks: Iterable[Block]) -> dict[str, bytes]:
    """Files by name. A name is made from the block's caption."""
    files: dict[str, bytes] = {}
    for block in blocks:
        if isinstance(block, Table):
            forms = {"tex": latex(block).encode()}
        elif isinstance(block, Picture) and isinstance(block.png, Png):
            forms = {ending: block.png.saved_as(ending) for ending in ("svg", "pdf")}
        else:
            continue
        words = re.findall(
            "[a-z0-9]+", re.split(r"\. | \(as in|, with ", block.caption.lower().replace("²", "2"))[0]
        )
        stem = "-".join(words)[:_LONGEST_NAME].rstrip("-") or "untitled"
        for ending, content in forms.items():
            names = (f"{stem}{f'-{count}' * (count > 1)}.{ending}" for count in range(1, len(files) + 2))
            files[next(name for name in names if name not in files)] = content
    return files


def latex(table: Table) -> str:
    """A `tabular` that needs the package booktabs, under its caption as a comment."""
    alignment = "l" * table.n_names + "r" * (len(table.header) - table.n_names)
    header, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in (table.header, *table.rows))
    lines = [
        f"% {' '.join(table.caption.split())}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        header,
    ]
    return "\n".join([*lines, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])


def _cell(cell: Cell | str) -> str:
    if isinstance(cell, str):
        return cell.translate(_LATEX)
    value = _MARKED.get(cell.style, "{}").format(_cell(cell.text))
    lines = r" \\ ".join([value, *(rf"{{\scriptsize {_cell(detail)}}}" for detail in cell.details)])
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{lines}\end{{tabular}}" if cell.details else value
