"""Grow a pool: every member on its own random rows and features."""

import logging
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, get_args

import numpy as np

from shiftprune.encoding import Encoder
from shiftprune.pool.bags import HashedBags
from shiftprune.pool.cache import cached_pool
from shiftprune.pool.members import Members
from shiftprune.pool.pool import Pool
from shiftprune.pool.sampling import Sampler, bag_weights, is_capped, row_shares
from shiftprune.pool.scales import cast_votes
from shiftprune.pool.settings import DEFAULT_TREES, Defaults, PoolSettings
from shiftprune.pool.storage import digest_of
from shiftprune.pool.trees.bins import MAX_BINS, BinnedRows
from shiftprune.pool.trees.induction import grow_tree
from shiftprune.pool.trees.members import TreeMembers
from shiftprune.pool.trees.packed import NODE, Trees
from shiftprune.pool.trees.weighted_induction import grow_weighted_tree
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.memory import require_memory
from shiftprune.runtime.progress import progress
from shiftprune.runtime.settings import checked_seed
from shiftprune.runtime.threads import map_blocks
from shiftprune.targets import Target
from shiftprune.task.splitting import Split
from shiftprune.task.task import Task

# The first part of every pool's digest. It stays 1: a grower that gives other trees is a new `Defaults`.
_IDENTITY_VERSION = 1
_TREES_PER_BLOCK = 4
_FEWEST_LEAVES = 8
# Beside a byte for each feature: up to three listed slots, for two levels and a rate.
_BYTES_TO_BIN_A_VALUE = 6
_FEWEST_BINS, _BINS_IN_ALL = 16, 2**16


def grow_pool(
    task: Task, n_trees: int = DEFAULT_TREES, *, seed: int = 0, cache: bool = True, **settings: Any
) -> Pool:
    """Grow `n_trees` members on the `train` split, or fetch the same pool from the cache.

    Args:
        task: The data. Only its `train` split is read.
        n_trees: The number of members.
        seed: Fixes the pool, whatever the number of threads.
        cache: Whether to use the folder `SHIFTPRUNE_CACHE`.
        **settings: Those below, shown with their defaults. `studies/paper.yaml` has the paper's.

    Keyword Args:
        voting: What an ensemble averages: "log_odds" (the default), probabilities ("soft") or votes ("hard").
        balanced: Whether each member weighs the classes equally. False.
        max_row_share: The largest share of the rows that a member draws. 0.3.
        max_feature_share: The same for the encoded features. 0.3.
        max_depth: Of a tree. 10.
        min_leaf_rows: The fewest rows in a leaf. 5.
        shrinkage: The step from a node to its child is divided by `1 + shrinkage / rows in the node`. 60.
        min_columns: A member sees at least this many to twice this many columns' worth of features.
            4, or 0 if you name `max_feature_share`.
        min_rows: A member gets at least this many to twice this many rows, up to 50% to 70% of the table.
            300, or 0 if you name `max_row_share` or `min_leaf_rows`.
        max_rows: No member gets more rows. 100,000; or 0, for no cap, if you name `max_row_share`.
        calendar: Whether dates also give their hour, weekday and season. True, unless you name `defaults`.
        defaults: "0.1" or "0.2" grows the pool as that release did.
        member: "tree", the default; or a scikit-learn classifier or regressor, by name or as an unfitted
            instance, which gets standardised features with missing values filled. Families are mixed as
            "A+B", or as a list of instances.
        member_params: The parameters of such a `member`.

    Returns:
        The pool.

    Raises:
        InputError: If a setting is unknown or out of range, or the pool would not fit in the memory budget.

    Example:
        >>> import shiftprune as sp
        >>> len(sp.grow_pool(sp.load_task("insurance"), n_trees=50, cache=False))
        50
    """
    if not isinstance(task, Task):
        raise InputError(f"Expected a Task from `load_task` or `Task.from_frame`, not {type(task).__name__}.")
    call = {"n_trees": n_trees, "seed": checked_seed(seed), "cache": cache, **settings}
    checked, prototypes, digest = _identify(task, **call)
    check_pool_fits(task, checked)
    grow = partial(_grow, task, checked, call["seed"], prototypes, digest)
    own_classes = [f"{type(each).__module__}.{type(each).__name__}" for each in prototypes]
    pool = cached_pool(digest, grow, own_classes) if cache else grow()
    pool._call = call
    return pool


def pool_as_first_grown(pool: Pool, task: Task, digest: str | None) -> Pool:
    """`pool`, unless the call that made it gave the pool `digest` in an earlier release: then that one."""
    if (earlier := pool._in_earlier_releases) is not None and earlier.digest == digest:
        logging.getLogger(__name__).warning(
            "This study began with its small probabilities rounded to 256 levels, and goes on so. "
            "A new study will choose better."
        )
        return earlier
    for defaults in get_args(Defaults) if pool._call and digest not in (None, pool.digest) else ():
        call = {"defaults": defaults, **(pool._call or {})}
        if _identify(task, **call)[2] == digest:
            logging.getLogger(__name__).warning(
                f"This study began on a pool with the defaults of release {defaults}, so it goes on with "
                f"that pool, not the one given. To get it yourself, pass defaults={defaults!r} to grow_pool."
            )
            return grow_pool(task, **call)
    return pool


def _identify(task: Task, seed: int, cache: bool, **settings: Any) -> tuple[PoolSettings, list[Any], str]:
    """The checked settings, the unfitted members unless they are our trees, and the pool's digest."""
    given = None if isinstance(settings.get("member", ""), str) else settings.pop("member")
    prototypes = (
        list(given) if isinstance(given, list | tuple) and given else [] if given is None else [given]
    )
    checked = PoolSettings.parse(settings).suited_to(task.outcome)
    if not is_capped(checked, len(task.splits["train"])):
        # A cap that no bag reaches gives the same pool, and so the same digest, as none.
        checked = checked.model_copy(update={"max_rows": 0})
    if checked.calendar and not task.encoder.with_calendar(task.splits["train"].frame).parts:
        checked = checked.model_copy(update={"calendar": False})
    # Release 0.1 saw numbers in single precision only.
    rows = task.split_digest("train") if checked.defaults == "0.1" else task.fingerprint("train")
    identity = [_IDENTITY_VERSION, rows, list(task.classes), checked.identity, seed]
    if prototypes or checked.member != "tree":
        from shiftprune.pool.foreign.families import named_members
        from shiftprune.pool.foreign.fitting import checked_member, member_digest

        prototypes = prototypes or named_members(checked.member, checked.member_params, task.outcome)
        identity += [member_digest(checked_member(each, task.outcome)) for each in prototypes]
    return checked, prototypes, digest_of(identity)[:32]


def check_pool_fits(task: Task, settings: PoolSettings) -> None:
    """Refuse at once a pool of unknown members, or one that the memory budget cannot hold."""
    settings = settings.suited_to(task.outcome)
    if settings.member != "tree":
        from shiftprune.pool.foreign.families import named_members

        named_members(settings.member, settings.member_params, task.outcome)
    n_rows = len(task.splits["train"].labels)
    n_bytes = n_rows * (task.encoder.n_features + _BYTES_TO_BIN_A_VALUE * len(task.encoder.columns))
    require_memory(n_bytes, f"Binning {n_rows:,} training rows", "use fewer rows or columns")
    # Real trees fill well under half of the nodes that their limits allow; packing them holds two copies.
    bag_rows = n_rows * sum(row_shares(settings, n_rows)) / 2
    most_nodes = min(2 ** (settings.max_depth + 1), 2 * bag_rows / settings.min_leaf_rows + 1)
    require_memory(
        settings.n_trees * most_nodes * (NODE.itemsize + 4 * sum(task.outcome.shape)),
        f"A pool of {settings.n_trees:,} trees",
        "lower `n_trees` or max_depth",
    )


@lru_cache
def _note_once(note: str) -> None:
    """Each seed and fold grows its own pool."""
    logging.getLogger(__name__).info(note)


def _grow(task: Task, settings: PoolSettings, seed: int, prototypes: list[Any], digest: str) -> Pool:
    train = task.splits["train"]
    encoder = task.encoder if settings.defaults == "0.1" else task.encoder.with_cuts(train.frame)
    if settings.calendar:
        encoder = encoder.with_calendar(train.frame)
        for column in filter(lambda column: column.calendar, encoder.columns):
            _note_once(f"{column.name!r} also gives its {', '.join(column.calendar)}.")
    if settings.defaults != "0.1" and not prototypes:
        encoder = encoder.with_rates(train.frame, task.outcome.member_labels(train.labels), train.weights)
    if is_capped(settings, len(train)):
        logging.getLogger(__name__).info(
            f"Each member is fitted to at most {settings.max_rows:,} of the {len(train):,} training rows. "
            "The pool setting max_rows changes that."
        )
    draw = Sampler(settings, encoder, len(train), seed)
    members: Members
    if not prototypes:
        members = TreeMembers(encoder, _grow_trees(train, task.outcome, encoder, settings, draw))
    else:
        from shiftprune.pool.foreign.fitting import fit_members

        members = fit_members(prototypes, replace(task, encoder=encoder), settings, draw)
    return Pool(
        members,
        HashedBags(draw.bags),
        digest=digest,
        scale=task.outcome.member_scale(settings.scale),
        classes=task.classes,
        train_digest=task.split_digest("train"),
        n_train_rows=len(train.labels),
    )


def _binned(train: Split, encoder: Encoder, settings: PoolSettings) -> BinnedRows:
    # Every node scans every bin, so thousands of columns get fewer bins each.
    n_bins = min(MAX_BINS, max(_FEWEST_BINS, _BINS_IN_ALL // len(encoder.columns)))
    is_old = settings.defaults == "0.1"
    by_column = encoder.training_features(train.frame)
    widths = [column.width for column in encoder.columns]
    return BinnedRows.of_groups(
        by_column, widths, len(train), MAX_BINS if is_old else n_bins, tails=not is_old
    )


def _grow_trees(
    train: Split, target: Target, encoder: Encoder, settings: PoolSettings, draw: Sampler
) -> Trees:
    binned = _binned(train, encoder, settings)
    labels = train.labels if target.shape else target.member_labels(train.labels)
    are_plain_bits = labels.dtype == np.uint8 and not target.shape and train.weights is None

    def grow(member: int) -> tuple[np.ndarray, np.ndarray]:
        _, rows, features = draw(member)
        leaf_rows, shrinkage = settings.min_leaf_rows, settings.shrinkage
        if len(rows) < settings.min_rows:
            # A tiny bag could not fill the usual leaves, and the usual shrinkage would flatten it.
            leaf_rows = min(leaf_rows, max(1, len(rows) // _FEWEST_LEAVES))
            shrinkage = min(shrinkage, len(rows) / 2)
        limits: dict[str, Any] = {
            "max_depth": settings.max_depth,
            "min_leaf_rows": leaf_rows,
            "shrinkage": shrinkage,
        }
        if are_plain_bits:
            tree = grow_tree(binned, labels, rows, features, balanced=settings.balanced, **limits)
            values = tree["value"]
        else:
            weights = bag_weights(train, rows, balanced=settings.balanced)
            tree, values = grow_weighted_tree(
                binned, labels[rows], weights, rows, features, shape=target.shape, **limits
            )
        return tree, cast_votes(values.clip(0, 1), settings.voting, prior=values[0]).astype(np.float32)

    with progress("Growing trees", settings.n_trees) as advance:
        blocks = map_blocks(
            lambda a, b: list(map(grow, range(a, b))), settings.n_trees, _TREES_PER_BLOCK, advance
        )
    trees, values = zip(*(each for block in blocks for each in block), strict=True)
    return Trees.pack(trees, encoder.n_features, values)
