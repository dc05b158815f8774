"""The section on screening: the paper's Tables 2, 3 and 4, and its Figures 1 and 2."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from shiftprune.report.experiment_page.screening_pictures import CURVES_FILE, SCATTER_FILE, screening_pictures
from shiftprune.report.parts.blocks import Block, Commands, Facts, Picture, Table, number
from shiftprune.report.results.published import published

if TYPE_CHECKING:
    from shiftprune.screening import Screening

_N_SHOWN = 10
_PAPER_TABLES = {"precision_at_25": "Table 2", "percentile_at_25": "Table 3"}
_CRITERIA = {
    "pearson": "Pearson",
    "spearman": "Spearman",
    "precision_at_25": "Precision@25",
    "percentile_at_25": "Percentile@25",
    "true_percentile_at_25": "True percentile@25",
}
_PAIR_HEADER = ["First proxy", "Second proxy", "First weight", "Second weight", "R²", "MSE"]
_CAPTIONS = {
    CURVES_FILE: "The three ensembles that each dataset's top proxy favours (as in the paper's Figure 1).",
    SCATTER_FILE: "Each dataset's top proxy against performance under shift (as in the paper's Figure 2).",
}


def proxy_section(
    screenings: Mapping[str, Screening], overall: Screening, run_command: str
) -> Iterator[Block]:
    """The opening of a screening's report: the proxy to use, and the command that uses it."""
    top, chance = overall.proxies.iloc[0], number(overall.chance["spearman"], ".3f")
    evidence = (
        f"ranks first of {len(overall.proxies):,} by Spearman correlation with {overall.truth} under shift: "
        f"{number(top['spearman'], '.3f')} on held-out ensembles and rows, where chance reaches {chance}"
    )
    facts = [("Screened on", ", ".join(screenings))]
    if proxy := proxy_to_use(overall):
        facts += [("Proxy", proxy), ("Why", f"It {evidence}.")]
        facts += [
            ("Caution", "It was chosen with the labels of ood_validation. Judge its ensembles on ood_test.")
        ]
    else:
        why = f"{top['proxy']} {evidence}. It must beat chance on both halves of the data, and does not."
        facts += [("Proxy", "Keep the default."), ("Why", why)]
    yield Facts(facts)
    yield Commands(
        "To prune with it and compare it with the baselines:", [next_command(overall, run_command)]
    )


def proxy_to_use(screening: Screening) -> str | None:
    """The top proxy, with its direction, unless chance explains its place."""
    return screening.top()[0] if screening.proxies["above_chance"].iloc[0] else None


def next_command(screening: Screening, run_command: str) -> str:
    proxy = proxy_to_use(screening)
    return (run_command or "shiftprune run --data DATA") + (f" --proxy {shlex.quote(proxy)}" if proxy else "")


def screening_section(screenings: Mapping[str, Screening], overall: Screening) -> Iterator[Block]:
    """`overall` is the average of `screenings`, or the only one."""
    where = (
        f"averaged over {len(screenings)} screenings"
        if len(screenings) > 1
        else f"of {next(iter(screenings))}"
    )
    yield (
        f"{len(overall.proxies):,} proxies were judged against {overall.truth} on ood_validation {where}; "
        f"{overall.proxies['above_chance'].sum():,} beat chance by Spearman correlation. "
        "Order and direction come from one half of the ensembles and rows, and every figure from the other "
        "half, so a column may not fall steadily. Chance is the best that any proxy reached with shuffled "
        "labels, and a proxy must beat it on both halves."
    )
    yield (
        "Precision@25 is the share of the true top 25 ensembles that are in the proxy's top 25. "
        "Percentile@25 is where the proxy ranks the true top 25; "
        "true percentile@25 is where the proxy's top 25 truly rank."
    )
    for by in ("spearman", *_PAPER_TABLES):
        yield _ranking_table(overall, by)
    yield _pair_table(overall)
    if len(screenings) > 1:
        rows = [
            [dataset, *_proxy_row(row)]
            for dataset, screening in screenings.items()
            for row in screening.proxies.head(1).to_dict("records")
        ]
        header = ["Dataset", "Proxy", "Direction", *_CRITERIA.values(), _above_chance("spearman")]
        yield Table("Each dataset's own top proxy, by Spearman correlation", header, rows, n_names=3)
    yield from (Picture(_CAPTIONS[name], png) for name, png in screening_pictures(screenings).items())
    yield from (_published_ranking(overall, by) for by in _PAPER_TABLES)
    pairs = [_pair_row(*pair) for pair in published()["pairs"]]
    yield Table(
        "Published on the paper's own four tasks, Table 4", _PAIR_HEADER, pairs, n_names=2, folded=True
    )


def _ranking_table(screening: Screening, by: str) -> Table:
    rows = [_proxy_row(row) for row in screening.ranking(by).head(_N_SHOWN).to_dict("records")]
    chance = ["(chance)", "", *(number(screening.chance[criterion], ".3f") for criterion in _CRITERIA), ""]
    paper = f" (as in the paper's {_PAPER_TABLES[by]})" if by in _PAPER_TABLES else ""
    header = ["Proxy", "Direction", *_CRITERIA.values(), _above_chance(by)]
    return Table(f"Top proxies by {_CRITERIA[by]}{paper}", header, [*rows, chance], n_names=2)


def _pair_table(screening: Screening) -> Block:
    if screening.pairs.empty:
        return "Too few proxies were screened to fit pairs."
    columns = ("first", "second", "first_weight", "second_weight", "r2", "mse")
    rows = [
        [*_pair_row(*(pair[column] for column in columns)), "yes" if pair["above_chance"] else "no"]
        for pair in screening.pairs.head(_N_SHOWN).to_dict("records")
    ]
    chance = ["(chance)", "", "", "", number(screening.chance["r2"], ".3f"), "", ""]
    caption = "Top ridge pairs (as in the paper's Table 4)"
    return Table(caption, [*_PAIR_HEADER, "R² above chance"], [*rows, chance], n_names=2)


def _published_ranking(screening: Screening, by: str) -> Table:
    from shiftprune.proxies import as_proxy

    here, tables, rows = screening.ranking(by).set_index("proxy"), published()["proxies"], []
    for name, values in tables[f"by_{by}"].items():
        theirs = pd.Series(values, index=tables["columns"])
        ours = here.reindex([as_proxy(name).name]).fillna({"direction": ""}).iloc[0]
        shown = (theirs["spearman"], theirs[by], ours["spearman"], ours[by])
        rows.append([name, *(number(value, ".3f") for value in shown), ours["direction"]])
    figures = [
        f"{criterion}, {place}" for place in ("paper", "here") for criterion in ("Spearman", _CRITERIA[by])
    ]
    caption = f"Published on the paper's own four tasks, {_PAPER_TABLES[by]}; and the same proxies here"
    return Table(caption, ["Proxy", *figures, "Direction here"], rows, folded=True)


def _above_chance(by: str) -> str:
    return f"{_CRITERIA[by]} above chance"


def _proxy_row(row: Mapping[str, Any]) -> list[str]:
    figures = (number(row[criterion], ".3f") for criterion in _CRITERIA)
    return [row["proxy"], row["direction"], *figures, "yes" if row["above_chance"] else "no"]


def _pair_row(first: str, second: str, *figures: float) -> list[str]:
    return [first, second, *map(number, figures, ("+.3f", "+.3f", ".3f", ".2e"))]
