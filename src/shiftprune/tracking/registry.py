"""Choosing an experiment's best ensemble, and making it the champion of a registered model."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from shiftprune.evaluation import clear_lead, is_held_out
from shiftprune.report import OURS
from shiftprune.runtime.errors import InputError, unknown
from shiftprune.tracking.failures import brief
from shiftprune.tracking.identity import model_id_of
from shiftprune.tracking.models import model_exists
from shiftprune.tracking.results import (
    Overview,
    find_experiment,
    finished_children,
    read_evaluation,
    read_overview,
)
from shiftprune.tracking.store import KEY_TAG, KIND_TAG, MODEL_TAG, Store
from shiftprune.tracking.versions import (
    derived_description,
    derived_tags,
    headline_of_run,
    link_version,
    refit_in_words,
    version_description,
    version_tags,
)

ALIAS = "champion"
_USUAL = ("adapted", "rules", "distilled")
_CHOOSING_SPLIT = "ood_validation"
_EXPERIMENT_KINDS = ("run", "screen", "screening")


@dataclass(frozen=True)
class Choice:
    """The run whose model was chosen, and by what rule. `advice` names a baseline that is better still.

    With a `refit`, which repeats `run` on all rows, the model of that is the one to ship.
    """

    run: Run
    reason: str
    advice: str = ""
    refit: Run | None = None

    @property
    def shipped(self) -> Run:
        return self.refit or self.run

    @property
    def model_id(self) -> str:
        return self.shipped.data.tags[MODEL_TAG]

    @property
    def tested_model_id(self) -> str:
        return self.run.data.tags[MODEL_TAG]

    @property
    def refit_note(self) -> str:
        return refit_in_words(self.shipped) if self.shipped.data.tags[KIND_TAG] == "refit" else ""

    def __str__(self) -> str:
        return f"{self.shipped.info.run_name} ({self.reason})"


@dataclass(frozen=True)
class Holder:
    """The version that an alias points to."""

    name: str
    version: str
    run_id: str | None
    model_id: str | None
    tags: dict[str, str]

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.version}"

    @property
    def origin(self) -> str:
        """Its dataset, method and scores, as far as they are known."""
        shown = (
            name for name in sorted(self.tags) if re.search("_test_|^cross_validated_|^threshold$", name)
        )
        scores = [f"{name} {self.tags[name]}" for name in shown]
        made = " ".join(self.tags[name] for name in ("dataset", "method") if name in self.tags)
        if "made_by" in self.tags:
            parent = f" from {self.tags['parent']}" if "parent" in self.tags else ""
            made = f"made by {self.tags['made_by']}{parent}"
        whose = f"scores {self.tags['scores']}" if "scores" in self.tags else ""
        return ", ".join(filter(None, [made, *scores, whose]))

    def __str__(self) -> str:
        return f"version {self.version}"


def holder_of(store: Store, name: str, alias: str) -> Holder | None:
    if not re.fullmatch(r"[\w-]{1,255}", alias) or re.fullmatch(r"latest|v\d+", alias, re.IGNORECASE):
        raise InputError(
            f"{alias!r} cannot be an alias. Use letters, digits, - and _, as in challenger. MLflow reserves "
            "latest, and names such as v1."
        )
    try:
        number = store.client.get_registered_model(name).aliases.get(alias)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise
        return None
    if number is None:
        return None
    version = store.client.get_model_version(name, str(number))
    model_id = model_id_of(f"models:/{name}/{number}")
    return Holder(name, str(number), version.run_id, model_id, dict(version.tags))


def purpose_of(store: Store, name: str) -> str:
    """The description that the user gave a registered model."""
    return store.client.get_registered_model(name).description or ""


def candidates(store: Store, parent_id: str) -> dict[str, list[Run]]:
    """By dataset, the runs of an experiment that hold a model. Datasets with only baselines are left out."""
    found: dict[str, list[Run]] = {}
    for run in finished_children(store, parent_id, overview := read_overview(store, parent_id)):
        # A refit learns from the rows that `adapted` was adapted to.
        is_outdone = overview.refit and run.data.params.get("method") == "adapted"
        if (
            MODEL_TAG in run.data.tags
            and run.data.tags[KIND_TAG] == "method"
            and not is_outdone
            and _is_as_asked(run, overview)
        ):
            found.setdefault(run.data.params["dataset"], []).append(run)
    # Where each seed has its own cut, only the runs of one cut can be compared row by row.
    firsts = {dataset: next(filter(_is_ours, runs), None) for dataset, runs in found.items()}
    return {
        dataset: [run for run in found[dataset] if _rows_of(run) == _rows_of(first)]
        for dataset, first in firsts.items()
        if first
    }


def _rows_of(run: Run) -> str | None:
    return run.data.params.get("split_seed")


def _is_as_asked(run: Run, overview: Overview) -> bool:
    """Rules and constraints are demands, which a model without them does not meet by scoring better."""
    demands = {"increasing", "decreasing", *["rules"] * _is_ours(run)}
    return demands & overview.settings.keys() <= run.data.params.keys()


def to_ship(store: Store, parent_id: str, runs: list[Run]) -> Choice:
    """The best of these candidates of an experiment, with its refit if the experiment asked for one."""
    choice, overview = best_of(store, runs), read_overview(store, parent_id)
    if not overview.refit:
        return choice
    for run in finished_children(store, parent_id, overview):
        if run.data.params.get("refit_of") == choice.run.data.tags[KEY_TAG]:
            return replace(choice, refit=run)
    lack = "Its refit is not finished, so it has not seen the held-out rows. Repeat the experiment's command."
    return replace(choice, advice=f"{lack} {choice.advice}".strip())


def rank(method: str) -> int:
    """Our methods are shipped in this order, unless one is clearly ahead."""
    return _USUAL.index(method) if method in _USUAL else len(_USUAL)


def best_of(store: Store, runs: list[Run]) -> Choice:
    """The first `adapted` model, `distilled` model or other of ours, unless another is clearly ahead."""
    ours = list(filter(_is_ours, runs))
    chosen = min(ours, key=lambda run: rank(run.data.params["method"]))
    role = "the default" if chosen.data.params["method"] in _USUAL else "the first proxy listed"
    rivals = [run for run in ours if run is not chosen]
    if not rivals:
        reason = "the only candidate"
    elif ahead := _clearly_ahead(store, chosen, rivals):
        chosen, reason = ahead
    elif _is_judged(chosen) and any(map(_is_judged, rivals)):
        reason = f"{role}; no other candidate is clearly ahead on {_CHOOSING_SPLIT}"
    elif any(run.data.params.get("sees") == "target_labels" for run in ours):
        reason = f"{role}; a candidate that saw {_CHOOSING_SPLIT} cannot be compared there"
    else:
        reason = role
    if ahead := _clearly_ahead(store, chosen, [run for run in runs if not _is_ours(run)]):
        baseline, lead = ahead
        command = f"shiftprune register {baseline.info.run_id} --name NAME"
        return Choice(
            chosen, reason, f"The baseline {baseline.data.params['method']} is {lead}. To use it: {command}"
        )
    return Choice(chosen, reason)


def choose(store: Store, run_id: str | None, dataset: str | None) -> Choice:
    """The model of a run or a folder, or the best of an experiment: the latest one without `run_id`."""
    if run_id and Path(run_id).is_dir():
        return Choice(_run_of_folder(store, run_id), f"the model in {run_id}")
    if run_id and (run := store.get_run(run_id)).data.tags.get(KIND_TAG) not in (None, *_EXPERIMENT_KINDS):
        if MODEL_TAG not in run.data.tags or run.info.status != "FINISHED":
            raise InputError(
                f"Run {run_id} ({run.info.run_name}) holds no model. The blend, the full pool, "
                "xgboost_refitted, earlier folds, failed runs and studies with `log: {models: false}` "
                "have none. Name another run, or no run."
            )
        return Choice(run, "named by its run id")
    parent = find_experiment(store, run_id, "run")
    found = candidates(store, parent.info.run_id)
    if not found:
        raise InputError(
            f"The experiment {parent.info.run_name!r} ({parent.info.run_id}) holds no pruned model. "
            "Finish it, run it with `log: {models: true}`, or name another RUN_ID."
        )
    if dataset is None and len(found) > 1:
        raise InputError(
            f"The experiment has several datasets. Add --dataset with one of: {', '.join(found)}."
        )
    if dataset is not None and dataset not in found:
        raise unknown("dataset", dataset, found)
    return to_ship(store, parent.info.run_id, found[dataset or next(iter(found))])


def register(store: Store, choice: Choice, name: str, alias: str = ALIAS) -> str:
    """Add a version to the registered model `name`, point the alias at it, and return its number."""
    if not model_exists(store, choice.model_id):
        remedy = (
            "If it was deleted, repeat the experiment's command to compute it again, or name another run."
        )
        raise store.missing_files(f"the model of {choice}", remedy)
    try:
        store.client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code == "INVALID_PARAMETER_VALUE":
            raise InputError(f"{name!r} cannot name a registered model: {brief(error)}") from None
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    run = choice.shipped
    is_derived = run.data.tags[KIND_TAG] not in ("method", "refit")
    version = store.client.create_model_version(
        name,
        f"models:/{choice.model_id}",
        run.info.run_id,
        tags={**(derived_tags if is_derived else version_tags)(run), "chosen_as": choice.reason},
        description=(derived_description if is_derived else version_description)(run),
        model_id=choice.model_id,
    ).version
    link_version(store, choice.model_id, name, str(version))
    try:
        store.client.set_registered_model_alias(name, alias, version)
    except (MlflowException, NotImplementedError) as error:
        raise store.refusal(error) or InputError(
            f"Registered version {version} of {name}, but {store} did not set the alias {alias}: "
            f"{brief(error)}\nIf this registry has no aliases, ask for models:/{name}/{version}, and compare "
            "versions with `shiftprune evaluate --against`."
        ) from None
    return str(version)


def _run_of_folder(store: Store, folder: str) -> Run:
    model_id = model_id_of(folder)
    if model_id and model_exists(store, model_id):
        run_id = store.client.get_logged_model(model_id).source_run_id
        if run_id and (run := store.get_run(run_id)).data.tags.get(MODEL_TAG) == model_id:
            return run
    raise InputError(
        f"{folder} is not a model that a shiftprune command logged to {store}. Name the model folder "
        "inside an --out, and check MLFLOW_TRACKING_URI. In Python, register with log_model."
    )


def _is_ours(run: Run) -> bool:
    return run.data.params["method"] in OURS


def _is_judged(run: Run) -> bool:
    scored = f"{_CHOOSING_SPLIT}_{headline_of_run(run).key}" in run.data.metrics
    return scored and is_held_out(_CHOOSING_SPLIT, run.data.params["sees"])


def _clearly_ahead(store: Store, holder: Run, rivals: list[Run]) -> tuple[Run, str] | None:
    """The rival that clearly beats `holder`, if any does, and its lead in words."""
    rivals = list(filter(_is_judged, rivals))
    if not rivals or not _is_judged(holder):
        return None
    first, *others = (read_evaluation(store, run, _CHOOSING_SPLIT) for run in (holder, *rivals))
    if (lead := clear_lead(first, others)) is None:
        return None
    gain, low, high = lead.difference
    is_same_method = rivals[lead.position].data.params["method"] == holder.data.params["method"]
    which = f", against the run {holder.info.run_name!r}" if is_same_method else ""
    return rivals[lead.position], (
        f"clearly ahead of {holder.data.params['method']} on {_CHOOSING_SPLIT}, "
        f"by {gain:.4f} {headline_of_run(holder).name} with an interval of {low:.4f} to {high:.4f}{which}"
    )
