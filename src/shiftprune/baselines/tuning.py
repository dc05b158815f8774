"""Optuna tuning of a baseline on `validation`, kept in a journal that every seed and run shares."""

import hashlib
import json
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

import optuna
from filelock import FileLock
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial

from shiftprune.baselines.settings import Range
from shiftprune.runtime.folders import cache_folder
from shiftprune.runtime.progress import progress
from shiftprune.study.journal import open_journal
from shiftprune.study.quiet import quiet_optuna

TUNING_SEED = 0
_STUDY_NAME = "tuning"
_TRIALS_BEFORE_TPE = 5

logger = logging.getLogger(__name__)


class Tunable(Protocol):
    @property
    def parameters(self) -> Mapping[str, Any]: ...

    @property
    def trials(self) -> int: ...

    @property
    def search_space(self) -> Mapping[str, Range]: ...

    def model_dump(self, *, exclude: set[str]) -> dict[str, Any]: ...


def journal_path(name: str, settings: Tunable, rows_digest: str) -> Path:
    """The number of trials is no part of the key, so a longer tuning continues a shorter one."""
    key = json.dumps(
        [rows_digest, settings.model_dump(exclude={"trials", "for_many_levels"})], sort_keys=True
    )
    return cache_folder() / "tuning" / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.journal"


def tuned_parameters(
    name: str, settings: Tunable, rows_digest: str, score: Callable[[dict[str, Any]], float]
) -> dict[str, Any]:
    """The parameters with the highest `score` among the first `settings.trials` trials.

    The first trial is the untuned setting. Each later one depends only on those before it, so the result is
    the same however the trials were spread over runs and processes.
    """
    if settings.trials < 2 or not settings.search_space:
        return dict(settings.parameters)
    path = journal_path(name, settings, rows_digest)
    path.parent.mkdir(parents=True, exist_ok=True)
    with quiet_optuna(), progress(f"Tuning {name}", settings.trials) as advance:
        for number in range(settings.trials):
            # Locked trial by trial: concurrent runs take turns and never repeat one another's work.
            with FileLock(path.with_suffix(".turn")):
                journal = _open_journal(path)
                if len(journal.trials) == number:
                    journal.add_trial(_run_trial(journal.trials, settings, score))
                trials = journal.trials[: number + 1]
            advance(1)
    best = max(trials, key=lambda trial: trial.values[0])
    return dict(best.user_attrs["parameters"])


def _run_trial(
    earlier: list[FrozenTrial], settings: Tunable, score: Callable[[dict[str, Any]], float]
) -> FrozenTrial:
    # The trial runs in memory and reaches the journal whole, so an interruption leaves nothing half done.
    sampler = optuna.samplers.TPESampler(seed=len(earlier), n_startup_trials=_TRIALS_BEFORE_TPE)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.add_trials(earlier)
    space = {parameter: _distribution(span) for parameter, span in sorted(settings.search_space.items())}
    if earlier:
        chosen = study.ask(space).params
    else:
        chosen = {
            parameter: value
            for parameter, value in settings.parameters.items()
            if (span := settings.search_space.get(parameter))
            and isinstance(value, int | float)
            and span.low <= value <= span.high
        }
    parameters = {**settings.parameters, **chosen}
    return optuna.trial.create_trial(
        params=chosen,
        distributions={parameter: space[parameter] for parameter in chosen},
        user_attrs={"parameters": parameters},
        value=score(parameters),
    )


def _distribution(span: Range) -> BaseDistribution:
    if isinstance(span.low, int) and isinstance(span.high, int):
        return IntDistribution(span.low, span.high, log=span.log)
    return FloatDistribution(span.low, span.high, log=span.log)


def _open_journal(path: Path) -> optuna.Study:
    if path.exists() and not _is_intact(path.read_bytes()):
        logger.info("The tuning journal %s is damaged, so its trials will run again.", path)
        path.unlink()
    return optuna.create_study(
        storage=open_journal(path), study_name=_STUDY_NAME, direction="maximize", load_if_exists=True
    )


def _is_intact(journal: bytes) -> bool:
    # `open_journal` itself drops a last line that was cut off.
    *records, _ = journal.split(b"\n")
    try:
        return not journal or (bool(records) and all("op_code" in json.loads(record) for record in records))
    except (ValueError, TypeError):
        return False
