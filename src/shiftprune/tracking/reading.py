"""One experiment or several, read back from the store as `Findings`."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pandas as pd
from mlflow.entities import Run

from shiftprune.evaluation import Evaluation, Shift, WeakSpot
from shiftprune.report import Decision, Findings, Folds, results_table
from shiftprune.tracking.naming import searches_of, settings_of, varying_text
from shiftprune.tracking.record import EVALUATION_FILE
from shiftprune.tracking.registry import ALIAS, Choice
from shiftprune.tracking.results import finished_children, read_json, read_overview, read_screening
from shiftprune.tracking.store import KEY_TAG, KIND_TAG, Store
from shiftprune.tracking.ui import serve_command

_MOST_NAMES_IN_TITLE = 3
_DIGEST_LETTERS = 6
# What names a pool when none of its settings varies.
_POOL_NAMES = ("n_trees", "predictions")


class _Experiment:
    def __init__(self, store: Store, run_id: str) -> None:
        self.run, self.overview = store.get_run(run_id), read_overview(store, run_id)
        finished = finished_children(store, run_id, self.overview)
        self.children = [run for run in finished if run.data.tags[KIND_TAG] not in ("fold", "refit")]
        self.in_folds = [run for run in finished if "fold" in run.data.params]
        self.finished = max([self.run.info.start_time, *(run.info.end_time or 0 for run in finished)])
        self.failed = [run for run in store.children(run_id) if run.info.status == "FAILED"]

    def settings(self) -> dict[str, str]:
        versions = {name: value for name, value in self.run.data.tags.items() if name.startswith("version.")}
        return {**self.overview.settings, **versions}


@dataclass(frozen=True)
class _Names:
    """Datasets are the same if their names and rows are. Others that share a name are told apart."""

    by_identity: dict[tuple[str, str], str]

    @classmethod
    def of(cls, runs: list[Run]) -> "_Names":
        shifts = {_identity(run): run.data.params.get("shift", "") for run in runs}
        n_named = Counter(name for name, _ in shifts)
        n_shifted = Counter((name, shift) for (name, _), shift in shifts.items())
        names = {}
        for (name, digest), shift in shifts.items():
            mark = shift if shift and n_shifted[name, shift] == 1 else digest[:_DIGEST_LETTERS]
            names[name, digest] = name if n_named[name] == 1 else f"{name} ({mark})"
        return cls(names)

    def __call__(self, run: Run) -> str:
        return self.by_identity[_identity(run)]


def read_findings(
    store: Store, run_ids: Sequence[str], choices: Sequence[Choice] = (), folder: str = ""
) -> Findings:
    """Everything that these experiments logged. A result that several of them hold counts once.

    `choices` are their models to deploy, and `folder` holds a copy of the first.
    """
    experiments = [_Experiment(store, run_id) for run_id in run_ids]
    children = [run for each in experiments for run in each.children]
    names, distinct = _Names.of(children), {run.data.tags[KEY_TAG]: run for run in children}
    methods, screenings = (
        [run for run in distinct.values() if run.data.tags[KIND_TAG] == kind]
        for kind in ("method", "screening")
    )
    stored = {run.info.run_id: read_json(store, run.info.run_id, EVALUATION_FILE) for run in methods}
    variants = varying_text([run.data.params for run in screenings], ("pool.", "seed", "size", "screening."))
    # Each experiment calls its datasets by their plain names.
    described = [(each.overview, _plain_names(each, names)) for each in experiments]
    shifts = {
        own.get(name, name): shift for overview, own in described for name, shift in overview.shifts.items()
    }
    spots = {run_id: found for each in experiments for run_id, found in each.overview.weak_spots.items()}
    kept = {distinct[choice.run.data.tags[KEY_TAG]].info.run_id: choice for choice in choices}
    return Findings(
        title=_title([each.run.info.run_name for each in experiments]),
        results=results_table(list(_rows(methods, stored, names, kept))),
        fitness={run: pd.DataFrame(data["fitness"]) for run, data in stored.items() if data["fitness"]},
        fronts={run: pd.DataFrame(data["front"]) for run, data in stored.items() if data["front"]},
        screenings={
            names(run) + f" ({variant})" * bool(variant): read_screening(store, run)
            for run, variant in zip(screenings, variants, strict=True)
        },
        shifts={name: Shift.from_dict(shift) for name, shift in shifts.items()},
        notes={
            own.get(name, name): notes
            for overview, own in described
            for name, notes in overview.notes.items()
        },
        failures=[
            f"{run.info.run_name}: {run.data.tags.get('error', '')}"
            for each in experiments
            for run in each.failed
        ],
        settings=experiments[0].settings() if len(experiments) == 1 else _listed(experiments),
        shifted_rows={
            names(run): shift for run in children if (shift := run.data.params.get("shift", "none")) != "none"
        },
        decisions=[
            _decision(store, run_id, choice, spots.get(run_id), "" if at else folder)
            for at, (run_id, choice) in enumerate(kept.items())
        ],
        run_command=experiments[0].overview.run_command if len(experiments) == 1 else "",
        n_experiments=len(experiments),
        run_id=run_ids[0] if len(run_ids) == 1 else "",
        finished=datetime.fromtimestamp(max(each.finished for each in experiments) / 1000, UTC),
        printouts=_printouts(store, stored, kept),
        subgroups={run: data["groups"] for run, data in stored.items() if data.get("groups")},
        members={run: data["members"] for run, data in stored.items() if "members" in data},
        backtests=dict(_backtests(store, experiments, names, stored)),
        intervals={run: data["interval"] for run, data in stored.items() if "interval" in data},
    )


def _printouts(store: Store, stored: dict[str, Any], kept: dict[str, Choice]) -> dict[str, dict[str, Any]]:
    """A refit is shipped in place of its run, so its rules are shown, beside the costs that were measured."""
    printouts = {run_id: data["rules"] for run_id, data in stored.items() if "rules" in data}
    for run_id, choice in kept.items():
        if choice.refit and run_id in printouts:
            own = read_json(store, choice.refit.info.run_id, EVALUATION_FILE)["rules"]
            printouts[run_id] = own | {"costs": printouts[run_id]["costs"]}
    return printouts


def _backtests(
    store: Store, experiments: list[_Experiment], names: _Names, stored: dict[str, Any]
) -> Iterator[tuple[str, Folds]]:
    taken = set()
    for each in experiments:
        for dataset, about in each.overview.backtests.items():
            name = _plain_names(each, names).get(dataset, dataset)
            runs = [run for run in each.in_folds if run.data.params["dataset"] == dataset]
            named = _Names({_identity(run): name for run in runs})
            ids = [run.info.run_id for run in runs]
            own = {run_id: stored.get(run_id) or read_json(store, run_id, EVALUATION_FILE) for run_id in ids}
            rows = [
                row | {"fold": fold}
                for fold in about["folds"]
                for row in _rows([run for run in runs if run.data.params["fold"] == fold], own, named, ())
                if row["split"] == "ood_test"
            ]
            if rows:
                results = results_table(rows)
                results.insert(0, "fold", [row["fold"] for row in rows])
                title = f"{name} ({each.run.info.run_id[:_DIGEST_LETTERS]})" if name in taken else name
                yield title, Folds(about["column"], about["unit"], results, about["skipped"])
                taken.add(name)


def _identity(run: Run) -> tuple[str, str]:
    params = run.data.params
    return params["dataset"], params.get("dataset_origin", params["dataset_digest"])


def _plain_names(experiment: _Experiment, names: _Names) -> dict[str, str]:
    return {run.data.params["dataset"]: names(run) for run in experiment.children}


def _title(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    return f"{len(names)} experiments" + f": {'; '.join(names)}" * (len(names) <= _MOST_NAMES_IN_TITLE)


def _listed(experiments: list[_Experiment]) -> dict[str, str]:
    return {f"experiment {each.run.info.run_id}": each.run.info.run_name for each in experiments}


def _decision(store: Store, run_id: str, choice: Choice, spots: list[Any] | None, folder: str) -> Decision:
    name = "-".join(re.findall(r"\w+", choice.run.data.params["dataset"])) or "model"
    commands = [
        shlex.join(
            ["shiftprune", "register", choice.refit.info.run_id if choice.refit else run_id, "--name", name]
        ),
        serve_command(store, f"models:/{name}@{ALIAS}"),
    ]
    weak_spots = None if spots is None else [WeakSpot(**spot) for spot in spots]
    return Decision(run_id, choice.reason, choice.advice, folder, commands, weak_spots, choice.refit_note)


def _rows(
    runs: list[Run], stored: dict[str, Any], names: _Names, chosen: Collection[str]
) -> Iterator[dict[str, Any]]:
    params = [run.data.params for run in runs]
    releases = [{"version": run.data.tags.get("version.shiftprune", "")} for run in runs]
    settings = settings_of([own | release for own, release in zip(params, releases, strict=True)])
    variants = zip(runs, varying_text(params, "pool."), searches_of(params), settings, strict=True)
    # Runs that differ only in what was logged, such as pictures, are one result. A model to deploy stays.
    distinct: dict[tuple[Any, ...], dict[str, Any]] = {}
    for run, pool, search, setting in variants:
        row = _row(run, pool) | {"dataset": names(run), "search": search, "setting": setting}
        identity = ("dataset", "seed", "method", "proxy", "screened", "screened_rank", "asked_size", "pool")
        key = (*(row[name] for name in identity), search, setting)
        if key not in distinct or run.info.run_id in chosen:
            distinct[key] = row
    for row in distinct.values():
        for split, values in stored[row["run_id"]]["splits"].items():
            evaluation = Evaluation.from_dict(values)
            yield {**row, "split": split, **evaluation.metrics, "evaluation": evaluation}


def _row(run: Run, pool: str) -> dict[str, Any]:
    params, metrics = run.data.params, run.data.metrics
    return {
        **{name: params.get(name, "") for name in ("method", "proxy", "sees", "screened", "shift")},
        "seed": int(params["seed"]),
        "size": int(metrics["n_trees"]),
        "seconds": metrics["seconds"],
        "file_bytes": int(metrics["file_bytes"]),
        "asked_size": params.get("size", ""),
        "pool": pool
        or next((f"{name}={params[f'pool.{name}']}" for name in _POOL_NAMES if f"pool.{name}" in params), ""),
        "max_row_share": float(params.get("pool.max_row_share", "nan")),
        "max_feature_share": float(params.get("pool.max_feature_share", "nan")),
        "screened_rank": int(params.get("screened_rank", 0)),
        "run_id": run.info.run_id,
        "split_seed": int(params.get("split_seed", 0)),
    }
