"""How a pool is grown."""

from typing import Any, Literal, Self

import pydantic
from pydantic import Field

from shiftprune.pool.scales import Scale, Voting
from shiftprune.runtime.errors import InputError
from shiftprune.runtime.settings import Settings
from shiftprune.targets import Target

DEFAULT_TREES = 10_000
# The releases whose way of growing a pool can be asked for, oldest first.
Defaults = Literal["0.1", "0.2"]
# Every setting added since 0.1.0, with the value that behaves as 0.1.0 did.
_OLD_BEHAVIOUR = {"defaults": "0.1", "min_columns": 0, "min_rows": 0, "max_rows": 0, "calendar": False}
# A floor or cap gives way, unless it is named too, to the settings that it would override.
_OVERRIDDEN = {
    "min_columns": {"max_feature_share"},
    "min_rows": {"max_row_share", "min_leaf_rows"},
    "max_rows": {"max_row_share"},
}


class PoolSettings(Settings):
    n_trees: int = Field(DEFAULT_TREES, ge=1, le=10_000_000)
    voting: Voting = "log_odds"
    balanced: bool = False
    max_row_share: float = Field(0.3, gt=0, le=1)
    max_feature_share: float = Field(0.3, gt=0, le=1)
    max_depth: int = Field(10, ge=1, le=30)
    min_leaf_rows: int = Field(5, ge=1)
    shrinkage: float = Field(60, ge=0)
    member: str = "tree"
    member_params: dict[str, Any] = Field(default_factory=dict)
    min_columns: int = Field(4, ge=0)
    min_rows: int = Field(300, ge=0)
    max_rows: int = Field(100_000, ge=0)
    calendar: bool = True
    defaults: Defaults = "0.2"

    @pydantic.model_validator(mode="before")
    @classmethod
    def _fill_in_defaults(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        # YAML reads an unquoted 0.1 as a number.
        values = values | ({"defaults": str(values["defaults"])} if "defaults" in values else {})
        if values.get("defaults") == "0.1":
            return _OLD_BEHAVIOUR | values
        # Trees are still grown as in 0.2, so only naming that release takes away what was added since.
        if values.get("defaults") == "0.2":
            values = {"calendar": False} | values
        return {limit: 0 for limit, overridden in _OVERRIDDEN.items() if overridden & set(values)} | values

    @property
    def identity(self) -> dict[str, Any]:
        """The settings' part of a pool's digest. A classifier's parameters enter through its own digest."""
        plain: dict[str, Any] = self.model_dump(exclude={"member_params"}) | {"member_params": {}}
        return {name: value for name, value in plain.items() if (name, value) not in _OLD_BEHAVIOUR.items()}

    @property
    def scale(self) -> Scale:
        return "log_odds" if self.voting == "log_odds" else "probability"

    def suited_to(self, target: Target) -> Self:
        """Numbers are simply averaged, which is soft voting."""
        if target.member_scale() != "value":
            return self
        if self.balanced or self.voting == "hard":
            raise InputError("Balanced trees and hard votes need classes. Leave them out for regression.")
        return self.model_copy(update={"voting": "soft"})

    @pydantic.model_validator(mode="after")
    def _check_member(self) -> Self:
        if self.member == "tree" and self.member_params:
            raise ValueError("member_params needs `member`, the name of a scikit-learn classifier.")
        return self
