"""Any baseline as a family of the teacher."""

from shiftprune.baselines.fitting import Inputs
from shiftprune.baselines.registry import baseline_named, baseline_settings, fit_baseline
from shiftprune.baselines.settings import BaselineSettings, SelectionSettings
from shiftprune.finishing.families import Family
from shiftprune.model import Model
from shiftprune.model.predictor import Predictor
from shiftprune.pool import Pool
from shiftprune.runtime.errors import InputError
from shiftprune.study import create_study
from shiftprune.task.task import Task


def baseline_family(name: str, settings: BaselineSettings | None = None, seed: int = 0) -> Family:
    """One that selects from the pool takes as many members as the pruned ensemble has."""
    baseline, settings = baseline_named(name), settings or baseline_settings(name)

    def fit(task: Task, pool: Pool, pruned: Model) -> list[Predictor]:
        if baseline.sees == "target_labels" and "ood_validation" not in task.splits:
            raise InputError(f"The teacher's family {name} needs shifted rows. Name some with `ood`.")
        own = settings.proxy_for(task.outcome) if isinstance(settings, SelectionSettings) else None
        proxy, search = own or task.outcome.usual_proxy, None
        if "search" in baseline.needs:
            search = create_study(pool, task, proxy=proxy, size=pruned.size, seed=seed)
            search.optimize()
        return [fit_baseline(settings, Inputs(name, task, seed, pool, pruned.size, search, proxy)).predictor]

    return Family(name, fit, baseline.sees)
