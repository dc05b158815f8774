"""The files of `--out`, which come from the store like the report that is logged there."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from shiftprune import tracking
from shiftprune.evaluation import find_weak_spots
from shiftprune.evaluation.breakdowns import breakdown_columns
from shiftprune.experiment.descriptions import domain_column
from shiftprune.experiment.plan import Plan
from shiftprune.experiment.stored_pools import StoredSettings
from shiftprune.operations.destinations import INTERVALS, MODEL, PAGE
from shiftprune.report import EXPORTS, Findings, write_report
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.output_folder import OutputFolder


def expected_entries(plan: Plan) -> list[str]:
    """The files and folders that this experiment will write."""
    study, runs_methods, n_screenings = plan.study, plan.command == "run", len(plan.screening_jobs())
    jobs = plan.method_jobs(lambda entry, *_: [f"top {rank}" for rank in range(entry.top)])
    n_results = sum(record.kind == "method" for job in jobs for record in job.blank_records())
    has_variants = n_results > len(plan.tasks) * len(study.seeds)
    n_compared = max(Counter(task.outcome.headline for task in plan.tasks.values()).values())
    conditions = {
        (PAGE, EXPORTS): True,
        ("variant_differences.csv",): has_variants,
        ("ranks.csv", "across_datasets.csv"): has_variants and n_compared > 1,
        ("results.csv", "summary.csv"): runs_methods,
        ("differences.csv", "mean_differences.csv"): runs_methods and study.chosen_baselines(),
        ("groups.csv",): runs_methods and any(map(breakdown_columns, plan.tasks.values())),
        ("members.csv",): runs_methods and any(isinstance(pool, StoredSettings) for pool in study.pools()),
        ("backtest.csv",): runs_methods and study.backtest,
        (INTERVALS,): runs_methods and any(task.outcome.has_interval for task in plan.tasks.values()),
        ("rules.csv", "curves.csv", "rule_front.csv"): plan.n_rules,
        (MODEL,): runs_methods and study.log.models,
        ("proxies.csv", "pairs.csv"): n_screenings,
        ("proxies_by_dataset.csv",): n_screenings > 1,
        ("shift.csv",): any(cuts.with_unlabelled.unlabelled is not None for cuts in plan.cuts.values()),
    }
    return [entry for entries, written in conditions.items() if written for entry in entries]


class Published(NamedTuple):
    """`page` is the one in MLflow, and `model_id` names the first dataset's model to ship."""

    findings: Findings
    page: str
    model_id: str | None


def publish_experiment(store: tracking.Store, run_id: str, plan: Plan, out: OutputFolder | None) -> Published:
    """Build an experiment's report, log it to its parent run, and copy it to `out` with the best model."""
    choices = _choices(store, run_id)
    _log_weak_spots(store, run_id, plan, choices)
    findings = tracking.read_findings(store, [run_id], choices, MODEL if out else "")
    files, page = _report_files(store, [run_id], findings, exports=out is not None)
    model_id = choices[0].model_id if choices else None
    if out:
        model = tracking.download_mlflow_model(model_id) if model_id else {}
        out.write(files | {f"{MODEL}/{name}": content for name, content in model.items()})
    return Published(findings, page.decode(), model_id)


def publish_report(store: tracking.Store, run_ids: Sequence[str], out: OutputFolder) -> Findings:
    """Build the report of one experiment again, or one of several. A model in `out` stays if it is theirs."""
    description = out.path / MODEL / "MLmodel"
    text = description.read_bytes() if description.is_file() else b""
    choices = [choice for run_id in run_ids for choice in _choices(store, run_id)]
    holds_choice = any(choice.model_id.encode() in text for choice in choices[:1])
    findings = tracking.read_findings(store, run_ids, choices, MODEL if holds_choice else "")
    if findings.results.empty and not findings.screenings and (out.path / PAGE).exists():
        raise InputError(
            f"Run {run_ids[0]} has no finished result, so {out.path / PAGE} is kept. "
            "Finish the experiment, name another run, or change --out."
        )
    is_theirs = any(
        child.info.run_id.encode() in text for run_id in run_ids for child in store.children(run_id)
    )
    files, _ = _report_files(store, run_ids, findings, exports=True)
    out.write(files, keep=[MODEL] if is_theirs else [])
    return findings


def _choices(store: tracking.Store, run_id: str) -> list[tracking.Choice]:
    return [tracking.to_ship(store, run_id, runs) for runs in tracking.candidates(store, run_id).values()]


def _log_weak_spots(store: tracking.Store, run_id: str, plan: Plan, choices: list[tracking.Choice]) -> None:
    """They need the rows, which a later `report` does not have."""
    domains, spots = (
        dict(zip(plan.tasks, map(domain_column, dict.fromkeys(plan.study.datasets)), strict=True)),
        {},
    )
    for choice in choices:
        dataset = choice.run.data.params["dataset"]
        splits = plan.cuts[dataset].of_seed(int(choice.run.data.params["seed"])).splits
        split = splits.get("ood_test") or splits.get("id_test")
        # Members of a class that must be trusted first are not loaded for this.
        with suppress(InputError):
            if split:
                found = find_weak_spots(
                    tracking.load_logged_model(choice.tested_model_id), split, domains[dataset]
                )
                spots[choice.run.info.run_id] = [spot._asdict() for spot in found]
    replace(tracking.read_overview(store, run_id), weak_spots=spots).log(store, run_id)


def _report_files(
    store: tracking.Store, run_ids: Sequence[str], findings: Findings, *, exports: bool
) -> tuple[dict[str, bytes], bytes]:
    """The files for `--out`, and the page for MLflow, where no model is beside it."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, unattached = Path(scratch, "report"), Path(scratch, PAGE)
        write_report(findings, folder, exports=exports, unattached=unattached)
        files, page = tracking.read_files(folder), unattached.read_bytes()
    # A report on several experiments belongs to none of their runs.
    if len(run_ids) == 1:
        logged = {name: content for name, content in files.items() if not name.startswith(EXPORTS)}
        tracking.log_report(store, run_ids[0], findings, logged | {PAGE: page})
    return files, page
