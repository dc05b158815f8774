"""One measurement: a metric on a view, perhaps by slice."""

from collections.abc import Callable
from dataclasses import dataclass

from shiftprune.proxies.metrics import Direction, Metric
from shiftprune.proxies.slices import Slice
from shiftprune.proxies.views import ViewRecipe

UnmetNeed = Callable[[ViewRecipe | Metric | Slice], str | None]
AGGREGATES = {"mean": "the mean", "std": "the standard deviation", "min": "the lowest", "max": "the highest"}


@dataclass(frozen=True)
class Term:
    view: ViewRecipe
    metric: Metric
    slice: Slice | None = None
    aggregate: str | None = None  # set exactly when the slice is a partition

    @property
    def name(self) -> str:
        parts = (self.view.name, self.metric.name, self.slice.name if self.slice else None, self.aggregate)
        return "/".join(filter(None, parts))

    @property
    def direction(self) -> Direction:
        return "minimize" if self.aggregate == "std" else self.metric.direction

    @property
    def explanation(self) -> str:
        whole = f"{self.metric.explanation}, on {self.view.explanation}"
        if self.slice is None:
            return whole
        how = f"{AGGREGATES[self.aggregate]} over" if self.aggregate else "only"
        return f"{whole}: {how} {self.slice.explanation}"

    def unmet_need(self, need_of_part: UnmetNeed) -> str | None:
        return next(
            filter(None, (need_of_part(part) for part in (self.metric, self.view, self.slice) if part)), None
        )

    def conflict(self) -> str | None:
        """Why these parts cannot go together on any data, with the remedy."""
        view, metric = self.view, self.metric
        if not view.has_labels and metric.needs_labels:
            return f"{metric.name} needs labels, which {view.name} lacks. Try {view.name}/variance"
        if not view.has_labels and metric.needs_origins:
            return f"{metric.name} needs {metric.needs_origins[0]}, which {view.name} lacks. Try oob"
        if not view.has_labels and self.slice and self.slice.needs != "features":
            return f"{self.slice.name} needs {self.slice.needs}, which {view.name} lacks. Try kmeans5"
        if metric.needs_perturbation and view.perturb is None:
            return f"{metric.name} needs a perturbed view. Try validation_gaussian/{metric.name}"
        if view.weighted and not metric.takes_weights:
            return f"{metric.name} takes no row weights (sample_weight). Try {view.source}/{metric.name}"
        return None
