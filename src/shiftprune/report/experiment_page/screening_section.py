"""The section on screening: the paper's Tables 2, 3 and 4, and its Figures 1 and 2."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from shiftprune.report.experiment_page.screening_pictures import CURVES_FILE, SCATTER_FILE, screening_pictures
from shiftprune.report.parts.blocks import Block, Picture, Table, number
from shiftprune.report.parts.verdict import GOOD, UNCLEAR, Step, Verdict
from shiftprune.report.results.published import as_in_paper, cites_paper, published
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
_ABOVE_CHANCE = "Both halves above chance"
_PROXY_HEADER = ["Proxy", "Direction", "Choosing score", *_CRITERIA.values(), _ABOVE_CHANCE]
_PAIR_HEADER = ["First proxy", "Second proxy", "First weight", "Second weight", "R²", "MSE"]
_CAPTIONS = {
    CURVES_FILE: ("The three ensembles that each dataset's top proxy favours", "Figure 1"),
    SCATTER_FILE: ("Each dataset's top proxy against performance under shift", "Figure 2"),
}


def by_truth(screenings: Mapping[str, Screening]) -> list[tuple[dict[str, Screening], Screening]]:
    """The screenings that can be averaged, each group with its average."""
    groups: dict[str, dict[str, Screening]] = {}
    for name, screening in screenings.items():
        groups.setdefault(screening.truth, {})[name] = screening
    return [
        (group, Screening.average(group.values()) if len(group) > 1 else next(iter(group.values())))
        for group in groups.values()
    ]


def screening_verdict(screenings: Mapping[str, Screening], overall: Screening, run_command: str) -> Verdict:
    """The proxy to use and why, and the command that uses it."""
    top, chance = overall.proxies.iloc[0], overall.chance["spearman"]
    choosing, held_out = (number(top[half], ".3f") for half in ("choosing_score", "spearman"))
    evidence = (
        f"Of {len(overall.proxies):,} proxies, {top['proxy']} best foretold which ensembles do well on the "
        f"shifted rows of {', '.join(screenings)}. Its rank correlation with {overall.truth} is {choosing} "
        f"on the half of the data that chose it and {held_out} on the other, where 1 is perfect and chance "
        f"reaches {number(chance, '.3f')}."
    )
    if proxy := proxy_to_use(overall):
        word, claim = GOOD, f"Use the proxy {proxy}. It beats chance on both halves of the data."
    elif top["choosing_score"] > chance or top["spearman"] > chance:
        word, claim = (
            UNCLEAR,
            "Keep the default proxy. The best one beats chance on only one half of the data.",
        )
    else:
        word, claim = "", "Keep the default proxy. The best one is no better than chance."
    if pd.isna(top["spearman"]):
        evidence = (
            "No proxy could be judged: each was constant or undefined, or the ensembles did not differ."
        )
    caution = "It was chosen with the labels of ood_validation. Judge its ensembles on ood_test."
    step = Step("Train a model with that proxy, beside the baselines:", next_command(overall, run_command))
    return Verdict(word, claim, {"Result": evidence, "Caution": caution * bool(proxy)}, [step])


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
        "The choosing score, from one half of the ensembles and rows, sets the order and the direction. "
        "Every other figure is from the other half, so its column may not fall steadily. Chance is the best "
        "that any proxy reached with shuffled labels, and a proxy must beat it on both halves."
    )
    yield (
        "Precision@25 is the share of the true top 25 ensembles that are in the proxy's top 25. "
        "Percentile@25 is where the proxy ranks the true top 25; "
        "true percentile@25 is where the proxy's top 25 truly rank."
    )
    for by in ("spearman", *_PAPER_TABLES):
        yield _ranking_table(overall, by, as_in_paper(_PAPER_TABLES.get(by, ""), screenings))
    yield _pair_table(overall, as_in_paper("Table 4", screenings))
    if len(screenings) > 1:
        rows = [
            [dataset, *_proxy_row(row)]
            for dataset, screening in screenings.items()
            for row in screening.proxies.head(1).to_dict("records")
        ]
        caption = "Each dataset's own top proxy, by Spearman correlation"
        yield Table(caption, ["Dataset", *_PROXY_HEADER], rows, n_names=3)
    for name, png in screening_pictures(screenings).items():
        caption, figure = _CAPTIONS[name]
        yield Picture(f"{caption}{as_in_paper(figure, screenings)}.", png)
    if cites_paper(screenings):
        yield from (_published_ranking(overall, by) for by in _PAPER_TABLES)
        pairs = [_pair_row(*pair) for pair in published()["pairs"]]
        caption = "Published on the paper's own four tasks, Table 4"
        yield Table(caption, _PAIR_HEADER, pairs, n_names=2, folded=True)


def _ranking_table(screening: Screening, by: str, paper: str) -> Table:
    rows = [_proxy_row(row) for row in screening.ranking(by).head(_N_SHOWN).to_dict("records")]
    levels = (number(screening.chance[criterion], ".3f") for criterion in (by, *_CRITERIA))
    rows.append(["(chance)", "", *levels, ""])
    return Table(f"Top proxies by {_CRITERIA[by]}{paper}", _PROXY_HEADER, rows, n_names=2)


def _pair_table(screening: Screening, paper: str) -> Block:
    if screening.pairs.empty:
        return "Too few proxies were screened to fit pairs."
    columns = ("first", "second", "first_weight", "second_weight", "r2", "mse")
    rows = [
        [
            *_pair_row(*(pair[column] for column in columns)),
            number(pair["choosing_r2"], ".3f"),
            "yes" if pair["above_chance"] else "no",
        ]
        for pair in screening.pairs.head(_N_SHOWN).to_dict("records")
    ]
    level = number(screening.chance["r2"], ".3f")
    rows.append(["(chance)", "", "", "", level, "", level, ""])
    return Table(f"Top ridge pairs{paper}", [*_PAIR_HEADER, "Choosing R²", _ABOVE_CHANCE], rows, n_names=2)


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


def _proxy_row(row: Mapping[str, Any]) -> list[str]:
    figures = (number(row[criterion], ".3f") for criterion in ("choosing_score", *_CRITERIA))
    return [row["proxy"], row["direction"], *figures, "yes" if row["above_chance"] else "no"]


def _pair_row(first: str, second: str, *figures: float) -> list[str]:
    return [first, second, *map(number, figures, ("+.3f", "+.3f", ".3f", ".2e"))]
