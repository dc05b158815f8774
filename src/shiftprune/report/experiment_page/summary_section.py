"""The few lines that end `run` and `screen` in a terminal, and that open their page."""

from collections.abc import Iterator
from dataclasses import replace

from shiftprune.report.experiment_page.interval_section import interval_cautions
from shiftprune.report.experiment_page.screening_section import by_truth, screening_verdict
from shiftprune.report.parts.verdict import BROKEN, GOOD, UNCLEAR, Step, Verdict
from shiftprune.report.results.backtest import backtests_in
from shiftprune.report.results.cautions import cautions
from shiftprune.report.results.comparison import Comparison
from shiftprune.report.results.findings import WARNED, Findings
from shiftprune.report.results.merit import Merit
from shiftprune.report.results.standing import comparisons_in, standings_in
from shiftprune.runtime.memory import format_bytes

_MOST_WARNINGS_ON_DATA = 3
_REGISTER = "Register it, to predict with it or serve it by name:"


def verdict_on(
    findings: Findings, folder: str = "", comparisons: list[Comparison] | None = None
) -> Verdict | None:
    """None if nothing of ours finished. `folder` says where the reader finds a copy of the first model."""
    comparisons = comparisons_in(findings) if comparisons is None else comparisons
    backtests = backtests_in(findings)
    merits = [
        Merit(each, findings.shifted_rows.get(each.run["dataset"], ""), backtests)
        for each in standings_in(findings, comparisons)
    ]
    warnings = [*_on_data(findings), *warnings_on_results(findings)]
    if findings.failures:
        warnings.append(f"{len(findings.failures):,} of the jobs failed, so these results are not complete.")
    if len(merits) == 1:
        verdict = _on_one_model(merits[0], folder, has_warnings=bool(warnings))
    elif merits:
        verdict = _on_several(merits, findings, folder)
    elif findings.screenings and not comparisons:
        verdict = _on_screenings(findings)
    else:
        return None
    heading = "Warnings" if len(warnings) > 1 else "Warning"
    return replace(verdict, findings={**verdict.findings, heading: "\n".join(warnings)})


def warnings_on_results(findings: Findings) -> list[str]:
    several = len(findings.decisions) > 1
    datasets = dict(zip(findings.results["run_id"], findings.results["dataset"], strict=True))
    advice = [
        f"{datasets[each.run_id]}: " * several + each.advice for each in findings.decisions if each.advice
    ]
    return [*cautions(findings.results, findings.decisions), *interval_cautions(findings), *advice]


def _on_one_model(merit: Merit, folder: str, *, has_warnings: bool) -> Verdict:
    standing = merit.standing
    run, decision = standing.run, standing.decision
    parts = "rules" if run["method"] == "rules" else "trees"
    model = f"the {standing.name()} model ({run['size']:,.0f} {parts}, {format_bytes(run['file_bytes'])})"
    if merit.is_useless:
        word, advice = BROKEN, f"Do not use {model}."
    elif merit.skill == "unclear":
        word, advice = UNCLEAR, f"Test {model} on more rows before you rely on it."
    else:
        is_good = merit.skill == "better" and not (has_warnings or merit.is_behind)
        word, advice = GOOD * is_good, f"Use {model}{', but mind what is warned of' * has_warnings}."
    if not decision.commands:
        advice = f"No model was logged, so there is none to deploy. The first listed is {model}."
    found = {"Result": merit.result(), "Baselines": merit.against_baselines(), "Errors": merit.errors()}
    found |= {"Refit": decision.refit}
    return Verdict(word, f"{advice} {merit.claim()}", found, list(_next_steps(merit)), {"Folder": folder})


def _next_steps(merit: Merit) -> Iterator[Step]:
    decision = merit.standing.decision
    if not merit.is_useless:
        advice = "To try it meanwhile, register it:" if merit.skill == "unclear" else _REGISTER
        yield from (Step(advice, command) for command in decision.commands[:1])
    elif not merit.fails_only_under_shift:
        yield Step("Check that the label is the right column. Add rows, or columns that bear on it.")
    elif merit.standing.run["method"] == "adapted" or decision.refit:
        yield Step("It is the shift that breaks it. Train on rows that are more like the shifted ones.")
    else:
        yield Step(
            "It is the shift that breaks it. Run again with --adapt, to learn from some shifted labels."
        )


def _on_several(merits: list[Merit], findings: Findings, folder: str) -> Verdict:
    n_skilled = sum(each.skill in ("better", "a little better") for each in merits)
    n_ahead, n_behind = sum(each.is_ahead for each in merits), sum(each.is_behind for each in merits)
    claim = f"Of {len(merits)} models, {n_skilled} clearly beat chance."
    if any(each.standing.lead for each in merits):
        claim += f" Against its best baseline, ours is clearly ahead in {n_ahead} and behind in {n_behind}."
    names = [each.standing.run["dataset"] for each in merits]
    lines = "\n".join(f"{name}: {each.in_brief()}" for name, each in zip(names, merits, strict=True))
    command = f"shiftprune register {findings.run_id} --name NAME --dataset DATASET"
    steps = [Step("Register a dataset's model:", command)] * bool(findings.decisions and findings.run_id)
    return Verdict("", claim, {"Models": lines}, steps, {"Folder": folder and f"{folder}, for {names[0]}"})


def _on_screenings(findings: Findings) -> Verdict:
    groups = by_truth(findings.screenings)
    verdicts = [screening_verdict(group, overall, findings.run_command) for group, overall in groups]
    if len(verdicts) == 1:
        return verdicts[0]
    lines = [" ".join([each.headline, *filter(None, each.findings.values())]) for each in verdicts]
    steps = list(dict.fromkeys(step for each in verdicts for step in each.steps))
    return Verdict("", "Each kind of label has its own ranking.", {"Proxies": "\n".join(lines)}, steps)


def _on_data(findings: Findings) -> Iterator[str]:
    warned = [
        f"{dataset}: {note.removeprefix(WARNED)}"
        for dataset, notes in findings.notes.items()
        for note in notes
        if note.startswith(WARNED)
    ]
    yield from warned[:_MOST_WARNINGS_ON_DATA]
    if (n_more := len(warned) - _MOST_WARNINGS_ON_DATA) > 0:
        yield f"The report has {n_more:,} more under Notes on the data."
