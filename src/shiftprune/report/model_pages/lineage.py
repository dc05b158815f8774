"""What a model's history says of its data, its scores and its making, as blocks of a page."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from shiftprune.evaluation.subgroups import DOMAIN
from shiftprune.evaluation.thresholds import Goal
from shiftprune.model.history import SHOWN_DIGEST, Step
from shiftprune.report.model_pages.assessment import SHOWN, metric_cell
from shiftprune.report.model_pages.verdicts.words import Row
from shiftprune.report.parts.blocks import Block, Cell, Facts, Picture, Table, interval, number
from shiftprune.report.parts.canvas import BLUE, GREY, canvas, shorten
from shiftprune.report.parts.headlines import headline_of

_ROLES = {
    "train": "Fitted the model",
    "validation": "Chose and calibrated it, so its scores here are too good",
    "id_test": "Held out: rows like the training rows",
    "ood_validation": "Shifted rows, which may have chosen among the methods",
    "ood_test": "Held out: shifted rows",
}
_STAGES = {"before": "before adapting", "cross_validated": "adapted, cross-validated"}
_MAIN = ("n_rows", "auc", "r2", "d2", "rmse", "bias", "coverage", "log_loss", "calibration_error", "accuracy")
_SETTINGS = {
    "method": "Method",
    "proxy": "Members chosen by",
    "pool.n_trees": "Trees in the pool",
    "seed": "Seed",
}
_SEES = {
    "source": "Only train and validation",
    "target_features": "Also unlabelled shifted rows",
    "target_labels": "Also the labels of ood_validation",
}


def data_blocks(training: Step) -> Iterator[Block]:
    data = training["data"]
    digest = data["digest"][:SHOWN_DIGEST]
    yield f"Its table is {data['name']!r}, whose train and validation rows have the digest {digest}."
    periods, domains = data.get("periods", {}), data.get("domains", {})
    header = ["Split", "Its part", *["Period"] * bool(periods), *["Domains"] * bool(domains), "Rows"]
    rows = [
        [
            split,
            role,
            *[" to ".join(dict.fromkeys(periods.get(split, ())))] * bool(periods),
            *[_domains(domains.get(split))] * bool(domains),
            f"{data['rows'][split]:,}",
        ]
        for split, role in _ROLES.items()
        if split in data["rows"]
    ]
    yield Table("The rows", header, rows, n_names=len(header) - 1)
    if not periods:
        yield "No time column was named, so the period of these rows is not known."


def validation_blocks(steps: Sequence[Step]) -> Iterator[Block]:
    for step in steps:
        settings = step.get("settings", {}) if step["action"] == "train" else {}
        run = {"pool.n_trees": settings.get("pool_size")} | settings.get("run", {})
        facts = [(name, str(run[key])) for key, name in _SETTINGS.items() if run.get(key) not in (None, "")]
        if facts := facts + [("Rows that it saw", _SEES[each]) for each in _SEES if each == run.get("sees")]:
            yield Facts(facts)
        if "held_out" in step:
            yield step["held_out"]["note"]
        if step["action"] in ("train", "adapt") and (scores := step.get("scores")):
            sizes = step["data"]["rows"]
            rows = [
                ([_STAGES.get(stage, stage)], {"n_rows": sizes.get(stage, sizes.get("labelled"))} | own)
                for stage, own in scores.items()
            ]
            caption = "Scores at training" if step["action"] == "train" else "Scores when it was adapted"
            yield _score_table(caption, ["Scored on"], rows)
    yield "Small figures are 95% intervals. AUC runs from 0.5 for guessing to 1, and R² from 0 to 1."


def fold_blocks(steps: Sequence[Step]) -> Iterator[Block]:
    backtest = next((step["backtest"] for step in reversed(steps) if "backtest" in step), None)
    if not backtest:
        yield "The model holds no scores by fold. One that is trained with --backtest and --refit does."
        return
    key, folds = backtest["metric"], backtest["folds"]
    name = headline_of(key).name
    spread = "" if backtest["low"] is None else f" ({interval(backtest['low'], backtest['high'])})"
    yield (
        f"Each fold held out rows by {backtest['column']}, and the same method was trained without them. "
        f"Across the folds its {name} is {number(backtest['mean'])}{spread}, and "
        f"{number(backtest['worst'])} in the worst."
    )
    yield _score_picture(f"{name} in each fold, with its 95% interval.", key, folds, backtest["mean"])
    yield _score_table("Scores by fold", ["Fold"], [([fold], own) for fold, own in folds.items()])


def group_blocks(steps: Sequence[Step]) -> Iterator[Block]:
    at = max((at for at, step in enumerate(steps) if step.get("groups")), default=None)
    if at is None:
        yield "The model holds no scores by group. For those, give --by to run or to evaluate."
        return
    if any(step["action"] == "adapt" for step in steps[at + 1 :]):
        yield "These scores are from before the model was last adapted."
    yield "Groups of under 20 rows are left out. The worst of many groups is partly bad luck."
    for split, groups in steps[at]["groups"].items():
        for column in dict.fromkeys(each["by"] for each in groups):
            name = "domain" if column == DOMAIN else column
            rows = [
                ([each["group"] + " (worst)" * each["worst"]], each)
                for each in groups
                if each["by"] == column
            ]
            yield _score_table(f"By {name}, on {split}", [name], rows)


def history_table(steps: Sequence[Step]) -> Table:
    rows = [
        [str(at), _action(step), _parent(step.get("parent")), step["release"]]
        for at, step in enumerate(steps, 1)
    ]
    return Table(
        "From the first step to this model", ["", "Step", "Started from", "Release"], rows, n_names=4
    )


def _action(step: Step) -> str:
    data, settings = step.get("data", {}), step.get("settings", {})
    sizes = data.get("rows", {})
    n_rows = sizes.get("train") or sizes.get("labelled") or sizes.get("reference")
    rows = (f"{n_rows:,} rows" if n_rows else "rows") + (f" of {data['name']}" if "name" in data else "")
    action = {"train": "Trained on", "adapt": "Adapted to", "reference": "Took as its reference"}.get(
        step["action"]
    )
    parts = [f"{action} {rows}."] if action else []
    if settings.get("goal"):
        parts.append(f"Threshold {settings['threshold']:.4g}, for {Goal(**settings['goal'])} on {rows}.")
    elif "threshold" in settings:
        threshold = settings["threshold"]
        parts.append(
            "Threshold removed." if threshold is None else f"Threshold set to {threshold:.4g} by hand."
        )
    return " ".join(parts) or step["action"]


def _parent(parent: Mapping[str, str] | None) -> str:
    if not parent:
        return ""
    version = [f"{parent['name']} version {parent['version']}"] if "version" in parent else []
    run = [f"run {parent['run']}"] if "run" in parent else []
    return ", ".join([*version, *run, f"digest {parent['digest'][:SHOWN_DIGEST]}"])


def _domains(found: Mapping[str, Any] | None) -> str:
    if not found:
        return ""
    names, n_more = ", ".join(found["commonest"]), found["number"] - len(found["commonest"])
    return names + f" and {n_more:,} more" * bool(n_more) if names else f"{n_more:,} small ones"


def _score_table(caption: str, names: list[str], rows: Sequence[tuple[list[str], Row]]) -> Table:
    keys = [key for key in _MAIN if any(own.get(key) is not None for _, own in rows)]
    body: list[list[Cell | str]] = [[*start, *(_cell(own, key) for key in keys)] for start, own in rows]
    return Table(caption, [*names, *(SHOWN[key] for key in keys)], body, len(names))


def _cell(row: Row, key: str) -> Cell:
    if row.get(key) is None:
        return Cell("")
    return Cell(f"{row[key]:,.0f}") if key == "n_rows" else metric_cell(row, key)


def _score_picture(caption: str, key: str, rows: Mapping[str, Row], mean: float | None) -> Picture:
    with canvas([""], "", headline_of(key).name, height=2.8) as drawing:
        (panel,) = drawing.panels
        value, low, high = (
            [own.get(key + end) or float("nan") for own in rows.values()] for end in ("", "_low", "_high")
        )
        panel.plot(value, "o", color=BLUE)
        panel.vlines(range(len(rows)), low, high, color=BLUE)
        if mean is not None:
            panel.axhline(mean, color=GREY, linestyle="--", linewidth=1)
        panel.set_xticks(
            range(len(rows)), [shorten(name, 24) for name in rows], rotation=30 * (len(rows) > 4)
        )
        panel.set_xlim(-0.5, len(rows) - 0.5)
        return Picture(f"{caption} The dashed line is their mean.", drawing.png())
