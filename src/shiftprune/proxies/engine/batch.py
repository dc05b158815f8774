"""What a metric is given: a block of ensembles on one view, with every shared step done at most once."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from shiftprune.pool.scales import Scale, to_probability
from shiftprune.proxies.engine.groups import Groups
from shiftprune.proxies.engine.ordering import counting_sort
from shiftprune.proxies.engine.sums import CERTAIN, VOTE_SHIFT, RowSums, mean_over_members
from shiftprune.proxies.views import View
from shiftprune.runtime.progress import Advance
from shiftprune.runtime.threads import map_blocks

Result = TypeVar("Result")
# Maps labels and probabilities, element by element, to a value for each row.
RowFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]

_SUMS_PER_BLOCK = 2**19
_FEWEST_PER_BLOCK, _MOST_PER_BLOCK = 8, 100


class Memo:
    """Keeps results by key. Threads that race may both compute one, which costs only time."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        if key not in self._results:
            self._results[key] = compute()
        return self._results[key]


class GroupedView(Memo):
    """A view cut into groups, with whatever metrics work out about it ahead of any ensemble."""

    def __init__(self, view: View, groups: Groups) -> None:
        super().__init__()
        self.view, self.groups = view, groups

    def run(
        self, work: "Callable[[Batch], Result]", ensembles: np.ndarray, advance: Advance | None = None
    ) -> list[Result]:
        """Call `work` on consecutive blocks of `ensembles`, in parallel."""
        return run_together([self], lambda batches: work(batches[0]), ensembles, advance)

    def by_member(self, compute: "Callable[[Batch], np.ndarray]") -> np.ndarray:
        """`compute` for each member on its own, shaped (members, groups)."""
        alone = np.arange(len(self.view.predictions))[:, None]
        return self.once(compute, lambda: np.concatenate(self.run(compute, alone)))


class Batch(Memo):
    """Ensembles of one size. Methods give one value for each ensemble and group unless they say otherwise."""

    def __init__(self, grouped: GroupedView, everyone: np.ndarray, block: slice, population: Memo) -> None:
        super().__init__()
        self.grouped, self.view, self.groups = grouped, grouped.view, grouped.groups
        self.block, self.ensembles = block, everyone[block]
        self.size = everyone.shape[1]
        self.full = self.size * CERTAIN  # the row sum that stands for a score of 1
        self._everyone, self._population = everyone, population

    @property
    def sums(self) -> np.ndarray:
        """The mean score times `full`, shaped (ensembles, rows)."""
        return self._row_sums("sums", self.view.predictions, 0)

    @property
    def votes(self) -> np.ndarray:
        """How many members vote for the positive class, shaped (ensembles, rows)."""
        return self._row_sums("votes", self.view.predictions, VOTE_SHIFT)

    @property
    def unperturbed_sums(self) -> np.ndarray:
        assert self.view.unperturbed is not None
        return self._row_sums("unperturbed", self.view.unperturbed, 0)

    @property
    def probabilities(self) -> np.ndarray:
        """The probability that each row sum stands for, shaped (full + 1,)."""
        return self.table(_probability)[0]

    def table(self, function: RowFunction) -> np.ndarray:
        return tabulate(function, self.full, self.view.scale)

    def on(self, grouped: GroupedView) -> "Batch":
        """The same ensembles and sums on a view that differs only in its labels or groups."""
        other = Batch(grouped, self._everyone, self.block, self._population)
        other.once("sums", lambda: self.sums)
        return other

    def totals(self, function: RowFunction) -> np.ndarray:
        """Weighted totals of `function` over each class, shaped (ensembles, groups, 2)."""
        return self.once(function, lambda: self.groups.totals(self.table(function), self.sums))

    def mean(self, function: RowFunction) -> np.ndarray:
        return both_classes(self.totals(function)) / self.groups.total_weights

    def mean_over(self, function: RowFunction, keys: np.ndarray, full: int) -> np.ndarray:
        """Like `mean`, with `keys / full` itself in the place of the ensemble's probability."""
        return (
            both_classes(self.groups.totals(tabulate(function, full, "probability"), keys))
            / self.groups.total_weights
        )

    def member_mean(self, compute: "Callable[[Batch], np.ndarray]") -> np.ndarray:
        """The mean of what `compute` gives for each member on its own."""
        return mean_over_members(self.grouped.by_member(compute), self.ensembles)

    def moments(self) -> np.ndarray:
        """Means of p, of p * label and of p * p, shaped (3, ensembles, groups)."""
        return self.once("moments", self._moments)

    def order(self, name: str, keys: np.ndarray) -> np.ndarray:
        """The rows by ascending `keys`, negatives first among ties, shaped (ensembles, rows)."""

        def sort() -> np.ndarray:
            orders = np.empty(keys.shape, np.uint32)
            counting_sort(keys, self.view.rows_by_class, orders)
            return orders

        return self.once(("order", name), sort)

    def _moments(self) -> np.ndarray:
        if self.groups.is_whole and self.view.scale != "log_odds":
            scales = np.array([self.full, self.full, self.full**2], float)[:, None, None]
            return self.groups.whole_moments(self.sums) / (scales * self.groups.total_weights)
        if self.view.scale == "value":
            product = both_classes(
                self.groups.totals(self.table(_probability), self.sums, self.groups.encoded)
            )
        else:
            product = self.totals(_probability)[..., 1]
        return np.stack([self.mean(_probability), product / self.groups.total_weights, self.mean(_square)])

    def _row_sums(self, name: str, predictions: np.ndarray, shift: int) -> np.ndarray:
        shared = self._population.once(name, lambda: RowSums(predictions, self._everyone, shift))
        return self.once(name, lambda: shared.of(self.block))


def run_together(
    parts: Sequence[GroupedView],
    work: Callable[[list[Batch]], Result],
    ensembles: np.ndarray,
    advance: Advance | None = None,
) -> list[Result]:
    """Like `GroupedView.run`, with a batch for each of a view's parts."""
    populations = [Memo() for _ in parts]

    def on_block(start: int, stop: int) -> Result:
        pairs = zip(parts, populations, strict=True)
        with np.errstate(divide="ignore", invalid="ignore"):
            return work([Batch(part, ensembles, slice(start, stop), shared) for part, shared in pairs])

    block_size = min(max(_SUMS_PER_BLOCK // parts[0].view.n_rows, _FEWEST_PER_BLOCK), _MOST_PER_BLOCK)
    return map_blocks(on_block, len(ensembles), block_size, advance)


def mean_over_classes(by_class: Sequence[np.ndarray]) -> np.ndarray:
    """The one rule that lifts a metric to several classes: its mean over those on which it is defined."""
    if len(by_class) == 1:
        return by_class[0]
    defined = np.isfinite(by_class)
    return np.where(defined, by_class, 0).sum(axis=0) / defined.sum(axis=0)


def both_classes(totals: np.ndarray) -> np.ndarray:
    return totals[..., 0] + totals[..., 1]


@functools.lru_cache(maxsize=128)
def tabulate(function: RowFunction, full: int, scale: Scale) -> np.ndarray:
    """`function` for both labels and every probability that a row sum can stand for: (2, full + 1)."""
    probabilities = to_probability(np.arange(full + 1) / full, scale)
    by_label = [function(np.full(full + 1, label), probabilities) for label in (0, 1)]
    return np.array(by_label, dtype=np.float64)


def _probability(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return probabilities


def _square(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return probabilities**2
