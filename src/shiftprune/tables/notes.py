"""What was inferred, dropped and warned of while a table was read."""

import warnings

from shiftprune.runtime.errors import ShiftPruneWarning


class Notes(list[str]):
    def warn(self, message: str) -> None:
        self.append(message)
        warnings.warn(message, ShiftPruneWarning, stacklevel=2)
