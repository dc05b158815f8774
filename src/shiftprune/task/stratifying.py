"""A cut that gives every split each class, for tables whose usual cut would not."""

from collections.abc import Mapping, Sequence

import numpy as np

from shiftprune.runtime.errors import InputError
from shiftprune.targets import Label


def stratified_cut(
    labels: np.ndarray,
    groups: np.ndarray | None,
    shares: Mapping[str, float],
    classes: Sequence[Label],
    rng: np.random.RandomState,
) -> dict[str, np.ndarray]:
    """The positions in `labels` of each split's rows. What is shared out is groups, or else single rows."""
    units = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    holds = np.zeros((units.max(initial=-1) + 1, len(classes)), bool)
    holds[units, labels] = True
    names = sorted(shares, key=lambda name: -shares[name])
    # A split needs two classes. Any further class that is too rare for all splits goes to the largest first.
    if np.count_nonzero(holds.sum(axis=0) >= len(names)) < 2:
        raise _too_few(labels, holds if groups is not None else None, list(shares), classes)
    order, rarest_first = rng.permutation(len(holds)), np.argsort(holds.sum(axis=0), kind="stable")
    split_of = np.full(len(holds), -1)

    def free(wanted: np.ndarray) -> np.ndarray:
        return order[(wanted & (split_of < 0))[order]]

    for label in rarest_first:
        for split in range(len(names)):
            if not holds[split_of == split, label].any():
                split_of[free(holds[:, label])[:1]] = split
    # The rest is shared out by the rarest class that each unit holds. The largest split takes what is left.
    stratum = holds[:, rarest_first].argmax(axis=1)
    for members in (stratum == rank for rank in range(len(classes))):
        for split, name in enumerate(names[1:], start=1):
            lacking = round(shares[name] * members.sum()) - np.count_nonzero(split_of[members] == split)
            split_of[free(members)[: max(0, lacking)]] = split
    rows = rng.permutation(len(labels))
    return {name: rows[np.maximum(split_of, 0)[units[rows]] == names.index(name)] for name in shares}


def _too_few(
    labels: np.ndarray, holds: np.ndarray | None, splits: list[str], classes: Sequence[Label]
) -> InputError:
    counts = [
        f"{np.count_nonzero(labels == at):,} of {label!r}"
        + ("" if holds is None else f" (in {holds[:, at].sum():,} of the groups)")
        for at, label in enumerate(classes)
    ]
    is_shifted = splits[0].startswith("ood")
    remedy = "more shifted rows or another `ood`" if is_shifted else "more rows"
    fault = "only one class" if len(np.unique(labels)) == 1 else "too few of a class"
    return InputError(
        f"The {'shifted' if is_shifted else 'source'} rows hold {fault}: {' and '.join(counts)}. Each class "
        f"needs {len(splits)} {'rows' if holds is None else 'groups'}, one for each of {', '.join(splits)}. "
        f"Give {remedy}{'' if holds is None else ', or a `group` column with more values'}."
    )
