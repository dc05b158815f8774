"""The paper's short names, which all stand for proxies on the validation rows."""

import re

from shiftprune.proxies.metrics import METRICS
from shiftprune.proxies.term import AGGREGATES

_SPELLINGS = {
    "bse": "brier",
    "cbccl": "cbcel",
    "ec": "ec_mean",
    "uwll1": "uwl1",
    "uwll5": "uwl5",
    "uwl15": "uwl5",
}

# Every name in the paper's Tables 2, 3, 4 and 7.
SHORT_NAMES = (
    *("bse", "cbcel", "cbccl", "ece5", "ece10", "ece25", "uwl1", "uwl15", "uwll1", "uwll5"),
    *("ec_mean", "ec_std", "5_ec_mean", "10_ec_mean", "10_uwl25_std"),
    *("5_flm5_std", "10_fle3_mean", "5_ece10_mean", "5_fle4_std"),
)

# The ridge weights of the paper's Table 4.
PUBLISHED_PAIRS = {
    ("bse", "cbcel"): (-0.776651, -0.223349),
    ("cbcel", "uwl1"): (-0.306398, 0.693602),
    ("bse", "ece25"): (-0.581776, 0.418224),
    ("bse", "ece10"): (-0.586858, 0.413142),
    ("cbcel", "uwl15"): (-0.340557, 0.659443),
    ("bse", "ece5"): (-0.611136, 0.388864),
    ("ece25", "uwl1"): (0.422093, 0.577907),
    ("ece10", "uwl1"): (0.417433, 0.582567),
    ("ece5", "uwl1"): (0.39367, 0.60633),
    ("bse", "ec_std"): (-0.26212, 0.73788),
}


def expand(short_name: str) -> str | None:
    """The full name for `metric` or `clusters_metric_aggregate`, if `short_name` is one of these."""
    clustered = re.fullmatch(rf"([0-9]+)_(\w+)_({'|'.join(AGGREGATES)})", short_name)
    spelling = clustered[2] if clustered else short_name
    metric = _SPELLINGS.get(spelling, spelling)
    if metric not in METRICS:
        return None
    return f"validation/{metric}" + (f"/kmeans{clustered[1]}/{clustered[3]}" if clustered else "")


def published_weights(names: list[str]) -> tuple[float, ...] | None:
    """The paper's weights, if `names` are the short names of one of its pairs, in either order."""
    expanded = [expand(name) for name in names]
    for pair, weights in PUBLISHED_PAIRS.items():
        for order in (1, -1):
            if [expand(name) for name in pair[::order]] == expanded:
                return weights[::order]
    return None
