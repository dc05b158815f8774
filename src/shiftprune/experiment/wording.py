"""Messages as the command line says them."""

from shiftprune.runtime.errors import NAMED_OPTION
from shiftprune.task.options import TABLE_OPTIONS

_FLAGS = {
    name: f"--{name.replace('_', '-')}"
    for name in (*TABLE_OPTIONS, "size", "plugin", "workers", "recall", "precision", "alert_rate", "cost")
} | {
    "format": "--format",
    "table": "--table",
    "keep": "--keep",
    "reference": "--reference",
    "ignore": "--ignore",
    "interval": "--interval",
    "rules": "--rules",
    "increasing": "--increasing",
    "decreasing": "--decreasing",
    "tolerance": "--tolerance",
    "n_trees": "--pool-size",
    "n_ensembles": "--ensembles",
}


def as_flags(message: object) -> str:
    """Respell the keywords that a message names in backticks, where they have a flag."""
    return NAMED_OPTION.sub(lambda named: _FLAGS.get(named[1], named[0]), str(message))
