"""Score every candidate proxy on random ensembles, and judge it against the truth."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, cast

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from threadpoolctl import threadpool_limits

from shiftprune.pool import Pool, adopt_pool
from shiftprune.proxies import DEFAULT_SIZE, PoolViews, random_ensembles
from shiftprune.proxies.panel import Panel, share_panels
from shiftprune.proxies.term import Term
from shiftprune.proxies.views import ViewRecipe
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.memory import require_memory
from shiftprune.runtime.progress import progress
from shiftprune.runtime.settings import Settings
from shiftprune.runtime.threads import map_blocks
from shiftprune.screening.candidates import NO_TRUTH, Names, check_screenable, choose_terms
from shiftprune.screening.criteria import DIRECTIONS, judge, unit_rows
from shiftprune.screening.diagnostics import Diagnostics, diagnose
from shiftprune.screening.results import Screening
from shiftprune.screening.scores import Scores
from shiftprune.screening.truth import DEFAULT_TRUTH, Truth
from shiftprune.task.task import Task

DEFAULT_ENSEMBLES = 10_000
EnsembleCount = Annotated[int, Field(ge=10)]
MOST_ROWS = 5_000
# The out-of-bag view is useful because it has many rows, so its cap is higher.
MOST_OOB_ROWS = 20_000
# Most views are perturbed, so this cap decides how long a screening takes.
MOST_PERTURBED_ROWS = 2_000
# Pairs are sought among the unsliced proxies, which every dataset shares, and this many of the best.
N_BEST_PAIRABLE = 200
_PROXIES_PER_BLOCK = 32
_VALUE_SHARE_OF_BUDGET = 0.25

logger = logging.getLogger(__name__)


class _Options(Settings):
    n_ensembles: EnsembleCount = DEFAULT_ENSEMBLES
    size: int = Field(DEFAULT_SIZE, ge=1)
    seed: int = Field(0, ge=0)
    truth: str = DEFAULT_TRUTH


@dataclass(frozen=True, eq=False)
class ScreeningPart:
    """A share of a screening, which can be sent between processes."""

    truth: str
    truth_variance: float
    scores: Scores
    values: dict[str, np.ndarray]  # on every ensemble, of the proxies that pairs may come to use
    diagnostics: Diagnostics | None = None


def screen(
    pool: Pool | Sequence[Any] | Mapping[str, Any] | ArrayLike,
    task: Task | ArrayLike,
    *,
    ood: tuple[ArrayLike, ArrayLike] | None = None,
    n_ensembles: int = DEFAULT_ENSEMBLES,
    size: int = DEFAULT_SIZE,
    seed: int = 0,
    truth: str = DEFAULT_TRUTH,
    proxies: Names = None,
) -> Screening:
    """Find the proxies that best foretell how random ensembles do on the task's `ood_validation` rows.

    Args:
        pool: A pool, or whatever `adopt_pool` takes; or probabilities on validation rows, (rows, members).
        task: The pool's task; or the 0/1 labels of those rows.
        ood: With stored probabilities only: the probabilities and labels of shifted rows.
        n_ensembles: How many random ensembles to draw. Half choose the proxies and half judge them.
        size: Members in each ensemble.
        seed: Fixes the ensembles, the halves and the shuffles.
        truth: The metric on shifted rows to foretell. By default `auc`, or `calibrated_mse` for a number.
            `auc/domains/worst` is that of the worst shifted domain.
        proxies: Names, or patterns with wildcards. By default, all of the catalogue that the data allows.

    Returns:
        The ranked proxies and their best pairs.

    Raises:
        InputError: If the task has no labelled shifted rows, or `truth` or a proxy is unknown.

    >>> import shiftprune as sp
    >>> task = sp.load_task("insurance")
    >>> pool = sp.grow_pool(task, n_trees=50, cache=False)
    >>> screening = sp.screen(pool, task, n_ensembles=100, size=10, proxies=["oob/auc", "oob/brier"])
    >>> sorted(screening.proxies["proxy"])
    ['oob/auc', 'oob/brier']
    """
    options = _Options.parse({"n_ensembles": n_ensembles, "size": size, "seed": seed, "truth": truth})
    if isinstance(task, Task) and isinstance(pool, list | tuple | Mapping):
        pool = adopt_pool(pool, task)
    if isinstance(pool, Pool) != isinstance(task, Task) or (isinstance(pool, Pool) and ood is not None):
        raise InputError(
            "Call screen(pool, task), or screen(probabilities, labels, ood=(probabilities, labels))."
        )
    if isinstance(pool, Pool) and isinstance(task, Task):
        return join_screening([screen_part(pool, task, 0, 1, proxies=proxies, **options.model_dump())])
    if ood is None:
        raise InputError(NO_TRUTH.format("this call"))
    if not isinstance(ood, tuple | list) or len(ood) != 2:
        raise InputError("ood must be a pair: the shifted rows' probabilities, and their labels.")
    pool_views = PoolViews.from_predictions(cast(ArrayLike, pool), np.asarray(task), *ood)
    return join_screening([_screen(pool_views, proxies, options, 0, 1)])


def screen_part(
    pool: Pool, task: Task, part: int, n_parts: int, *, proxies: Names = None, **options: Any
) -> ScreeningPart | None:
    """One of `n_parts` shares of `screen`, or `None` if there are more shares than views."""
    parsed = _Options.parse(options)
    check_screenable(task, parsed.truth, proxies)
    return _screen(PoolViews.of(pool, task), proxies, parsed, part, n_parts)


def join_screening(parts: Sequence[ScreeningPart | None]) -> Screening:
    """The screening that these shares make up. It is the same however the work was divided."""
    shares = [part for part in parts if part]
    scores = Scores.join([part.scores for part in shares])
    values = _keep_pairable(scores, {name: row for part in shares for name, row in part.values.items()})
    if not values:
        raise InputError("Every proxy screened is constant or undefined on these ensembles. Screen others.")
    pairable = np.array(sorted(values))
    matrix = np.array([values[name] for name in pairable])
    halves = map(unit_rows, np.split(matrix, [matrix.shape[1] // 2], axis=1))
    with threadpool_limits(1):
        correlations = np.array([units @ units.T for units in halves], np.float32)
    best = scores.names[scores.rank()[0][0]]
    diagnostics = next(p.diagnostics for p in shares if p.diagnostics and p.diagnostics.proxy == best)
    return Screening(shares[0].truth, scores, pairable, correlations, shares[0].truth_variance, diagnostics)


def _screen(
    pool_views: PoolViews, proxies: Names, options: _Options, part: int, n_parts: int
) -> ScreeningPart | None:
    if options.size >= pool_views.n_members:
        raise InputError(
            f"Random ensembles of {options.size:,} cannot differ in a pool of {pool_views.n_members:,}. "
            "Lower `size` or raise `n_trees`."
        )
    terms = choose_terms(proxies, pool_views.unmet_need)
    views = list(dict.fromkeys(term.view for term in terms))[part::n_parts]
    terms = [term for term in terms if term.view in views]
    if not terms:
        return None
    panels = [[terms[at] for at in positions] for positions in share_panels(terms)]
    _check_memory(panels, options)
    logger.info(
        f"Screening {len(terms):,} proxies on {options.n_ensembles:,} ensembles, with at most "
        f"{MOST_ROWS:,} rows a view ({MOST_OOB_ROWS:,} for oob, {MOST_PERTURBED_ROWS:,} if perturbed)."
    )
    rng = np.random.default_rng(options.seed)
    ensembles = random_ensembles(pool_views.n_members, options.n_ensembles, options.size, rng)
    judged: list[Scores] = []
    kept: dict[str, np.ndarray] = {}
    with progress("Screening proxies", len(terms)) as advance:
        truth = Truth(pool_views, ensembles, options.truth, rng)
        for panel in panels:
            values = Panel(pool_views, panel, rows_screened(panel[0].view))(ensembles, np.float32)
            judged.append(_judge_panel(panel, values, truth))
            kept.update(zip((term.name for term in panel), values, strict=True))
            # The shuffled scores are left out of this join: they are large, and ranking does not use them.
            kept = _keep_pairable(Scores.join([replace(s, shuffled=s.shuffled[:0]) for s in judged]), kept)
            advance(len(panel))
    found = ScreeningPart(truth.name, truth.variance, Scores.join(judged), kept)
    order, directions = found.scores.rank()
    if not len(order):
        return found
    best, held_out = str(found.scores.names[order[0]]), truth.halves[1]
    diagnostics = diagnose(
        best,
        DIRECTIONS[directions[0]],
        kept[best][held_out],
        ensembles[held_out],
        truth.held_out_view,
        truth.term,
    )
    return replace(found, diagnostics=diagnostics)


def rows_screened(view: ViewRecipe) -> int:
    if view.perturb:
        return MOST_PERTURBED_ROWS
    return MOST_OOB_ROWS if view.name == "oob" else MOST_ROWS


def _judge_panel(terms: list[Term], values: np.ndarray, truth: Truth) -> Scores:
    def on_block(start: int, stop: int) -> np.ndarray:
        choosing, held_out = (np.ascontiguousarray(values[start:stop, half]) for half in truth.halves)
        return np.concatenate([judge(held_out, truth.held_out), judge(choosing, truth.choosing)])

    with threadpool_limits(1):
        scores = np.concatenate(map_blocks(on_block, len(terms), _PROXIES_PER_BLOCK), axis=-1)
    names = np.array([term.name for term in terms])
    natural_directions = np.array([DIRECTIONS.index(term.direction) for term in terms])
    return Scores(names, natural_directions, choosing=scores[1], held_out=scores[0], shuffled=scores[2:])


def _keep_pairable(scores: Scores, values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    ranked = scores.names[scores.rank()[0]].tolist()
    names = (name for rank, name in enumerate(ranked) if rank < N_BEST_PAIRABLE or name.count("/") == 1)
    # Copied, since a NumPy view of one row would keep the whole panel's array in memory.
    return {name: values[name] if values[name].base is None else values[name].copy() for name in names}


def _check_memory(panels: list[list[Term]], options: _Options) -> None:
    n_pairable = N_BEST_PAIRABLE + sum(term.slice is None for panel in panels for term in panel)
    # Pairable proxies are held as float32 twice, and one half of them as float64.
    bytes_each = 8 * options.size + 4 * max(map(len, panels)) + 16 * n_pairable
    purpose = f"Screening on {options.n_ensembles:,} ensembles"
    require_memory(options.n_ensembles * bytes_each / _VALUE_SHARE_OF_BUDGET, purpose, "lower `n_ensembles`")
