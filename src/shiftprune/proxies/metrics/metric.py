"""What a metric is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from shiftprune.proxies.engine.batch import Batch, RowFunction
from shiftprune.proxies.registry import Registry
from shiftprune.runtime.errors import unknown
from shiftprune.targets import Kind, Target
from shiftprune.task.splitting import missing_origin
from shiftprune.task.task import Task

Direction = Literal["maximize", "minimize"]
Compute = Callable[[Batch], np.ndarray]
EVERY_KIND: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True, eq=False)
class Metric:
    """`compute` gives a value for each ensemble and group of a batch, NaN where there is none."""

    name: str
    compute: Compute
    direction: Direction
    explanation: str
    needs_labels: bool = True
    needs_perturbation: bool = False
    takes_weights: bool = True
    # A costly metric works through each group on its own, so it cannot share a pass over the rows.
    costly: bool = False
    kinds: tuple[Kind, ...] = ("binary", "multiclass")
    # Those of `ORIGINS` that it cannot do without.
    needs_origins: tuple[str, ...] = ()

    def unmet_need(self, task: Task) -> str | None:
        train = task.splits["train"]
        need = self.unmet_by(task.outcome, is_weighted=train.weights is not None)
        return need or missing_origin(train, self.needs_origins)

    def unmet_by(self, target: Target, *, is_weighted: bool = False) -> str | None:
        """Why this metric does not suit the rows, with the remedy."""
        if target.kind not in self.kinds:
            kinds = " or ".join(self.kinds)
            return f"a {kinds} task, and this one is {target.kind}. Try {target.usual_proxy}"
        if is_weighted and not self.takes_weights:
            return f"rows without weights, since {self.name} takes no sample_weight. Choose another metric"
        return None


METRICS: Registry[Metric] = Registry("metric")


def mean_of(function: RowFunction) -> Compute:
    return lambda batch: batch.mean(function)


def member_mean_of(compute: Compute) -> Compute:
    return lambda batch: batch.member_mean(compute)


def check_direction(direction: object) -> None:
    if direction not in get_args(Direction):
        raise unknown("direction", direction, get_args(Direction))
