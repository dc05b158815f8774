"""Names that tell an experiment's runs apart. MLflow cuts a long name, so only what differs goes into it."""

import re
from collections.abc import Mapping, Sequence

from shiftprune.tracking.record import Record

# These say which data a run had, or follow from its other parameters.
_NOT_SETTINGS: tuple[str, ...] = ("dataset", "shift", "method", "sees", "screened", "used.", "memory_budget")
_NOT_SETTINGS += ("grouping", "refit_of", "held_out_folds", "split_seed")
# MLflow's legends show about 22 letters, so the usual axes of a grid get one each.
_PREFIXES = {
    "fold": "",
    "search.algorithm": "",
    "size": "k",
    "seed": "s",
    "pool.n_trees": "p",
    "pool.max_row_share": "r",
    "pool.max_feature_share": "f",
}
_LONGEST_VALUE = 24
_GROUP = re.compile(r"^(pool|search(\.options)?|settings(\.options)?|screening)\.")
_ALGORITHM = "search.algorithm"


def varying(params: Sequence[Mapping[str, str]]) -> list[str]:
    """The settings that have several values among the runs that have them, or are options of only some."""
    values: dict[str, list[str]] = {}
    for each in params:
        for name, value in each.items():
            values.setdefault(name, []).append(value)
    return sorted(
        name
        for name, found in values.items()
        if not name.startswith(_NOT_SETTINGS)
        and (len(set(found)) > 1 or (".options." in name and len(found) < len(params)))
    )


def varying_text(params: Sequence[Mapping[str, str]], prefixes: str | tuple[str, ...]) -> list[str]:
    """For each run, those of its settings with these prefixes that vary, in full."""
    names = [name for name in varying(params) if name.startswith(prefixes)]
    return [
        ", ".join(f"{_GROUP.sub('', name)}={own[name]}" for name in names if name in own) for own in params
    ]


def searches_of(params: Sequence[Mapping[str, str]]) -> list[str]:
    """For each run, its search's name unless that is evolution, and that search's settings that vary."""
    from shiftprune.study.settings import EVOLUTION

    algorithms = [own.get(_ALGORITHM, EVOLUTION) for own in params]
    settings = _within(params, algorithms, ("search.",))
    return [
        ", ".join(filter(None, [algorithm * (algorithm != EVOLUTION), text]))
        for algorithm, text in zip(algorithms, settings, strict=True)
    ]


def settings_of(params: Sequence[Mapping[str, str]]) -> list[str]:
    """For each run, the further settings that vary within its method, as they do across experiments."""
    kinds = [(own["method"], own.get(_ALGORITHM)) for own in params]
    return _within(params, kinds, ("generations", "weighted", "settings.", "code.", "version"))


def _within(
    params: Sequence[Mapping[str, str]], groups: Sequence[object], prefixes: tuple[str, ...]
) -> list[str]:
    texts: dict[int, str] = {}
    for group in set(groups):
        alike = [at for at, own in enumerate(groups) if own == group]
        texts |= zip(alike, varying_text([params[at] for at in alike], prefixes), strict=True)
    return [texts[at] for at in range(len(params))]


def _spelled(params: Mapping[str, str], names: Sequence[str]) -> list[str]:
    ordered = [
        *(name for name in _PREFIXES if name in names),
        *(name for name in names if name not in _PREFIXES),
    ]
    return [
        _PREFIXES.get(name, f"{name.rpartition('.')[2]}=") + params[name][:_LONGEST_VALUE]
        for name in ordered
        if name in params and name != "proxy"
    ]


def run_names(records: Sequence[Record]) -> dict[str, str]:
    """By key: the method, with the settings, dataset and proxy where these vary."""
    from shiftprune.study.settings import EVOLUTION

    by_method: dict[tuple[str, str], list[Record]] = {}
    for record in records:
        by_method.setdefault((record.dataset, record.params.get("method", record.kind)), []).append(record)
    several_datasets, names = len({record.dataset for record in records}) > 1, {}
    for (_, method), siblings in by_method.items():
        differing = varying([{_ALGORITHM: EVOLUTION} | record.params for record in siblings])
        for record in siblings:
            proxy = record.params.get("proxy", "") * ("proxy" in differing)
            words = [
                method,
                "refit" * (record.kind == "refit"),
                *_spelled(record.params, differing),
                record.dataset * several_datasets,
                proxy,
            ]
            names[record.key] = " ".join(filter(None, words))
    return names


def model_name(run_name: str) -> str:
    """The run's name, without the signs that MLflow refuses in the name of a logged model."""
    return re.sub(r"""[/:.%"']""", "_", run_name)
