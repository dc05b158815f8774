"""Which model an address stands for: its registered version, the run that made it, and when."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import mlflow
import yaml
from mlflow.entities.model_registry import ModelVersion
from mlflow.utils.mlflow_tags import MLFLOW_MODEL_VERSIONS

from shiftprune.tracking.failures import STORE_ERRORS
from shiftprune.tracking.store import Store

_REGISTERED = re.compile(r"models:/([^/@]+)(?:@([\w-]+)|/(\w+))")


@dataclass(frozen=True)
class Identity:
    """All but the `address`, which is as the user wrote it, may be unknown. Times are in UTC."""

    address: str
    model_id: str | None = None
    run_id: str = ""
    made: str = ""
    name: str = ""
    version: str = ""
    alias: str = ""
    registered: str = ""

    @property
    def label(self) -> str:
        return f"{self.name} version {self.version}" if self.version else self.address

    @property
    def short_label(self) -> str:
        """For the names of runs, where a folder's path would say little."""
        if self.version:
            return f"{self.name} v{self.version}"
        return f"run {self.run_id[:8]}" if self.run_id else Path(self.address).name or self.address

    @property
    def exact_address(self) -> str:
        """It stays the same model when an alias moves."""
        is_named = self.version and is_model_uri(self.address)
        return f"models:/{self.name}/{self.version}" if is_named else self.address

    @property
    def place(self) -> dict[str, str]:
        """For a history, which keeps no path and no time."""
        address = self.address * is_model_uri(self.address)
        known = {"address": address, "name": self.name, "version": self.version, "run": self.run_id}
        return {name: value for name, value in known.items() if value}

    def __str__(self) -> str:
        if not (self.run_id or self.version):
            return f"{self.address}, which no MLflow run made"
        named = f"{self.label} ({self.alias}), registered" if self.alias else f"{self.label}, registered"
        made = f"made by run {self.run_id} on {self.made}" if self.run_id else "made outside any run"
        return f"{named} on {self.registered}; {made}" if self.version else f"{self.address}, {made}"


def is_model_uri(address: str) -> bool:
    return address.startswith(("models:/", "runs:/"))


def model_id_of(address: str) -> str | None:
    """The id under which the model at a folder or URI was logged, if it was."""
    return _ml_model(address).get("model_id")


def identify(address: str, store: Store | None) -> Identity:
    """A folder or a logged model is named by its newest registered version, if the `store` has one."""
    found, named = Identity(address), _REGISTERED.fullmatch(address)
    name, alias, number = named.groups("") if named else ("", "", "")
    if store and (alias or number.isdigit()):
        with suppress(*STORE_ERRORS):
            fetch = store.client.get_model_version_by_alias if alias else store.client.get_model_version
            found = _with_version(found, fetch(name, alias or number), alias)
    stored = _ml_model(found.exact_address)
    made = str(stored.get("utc_time_created") or "")[:16]
    found = replace(
        found,
        model_id=stored.get("model_id"),
        run_id=str(stored.get("run_id") or ""),
        made=made and f"{made} UTC",
    )
    if store and found.model_id and not found.version:
        versions = (each for each in _versions_of(store, found.model_id) if name in ("", each.name))
        if newest := max(versions, key=lambda each: each.creation_timestamp, default=None):
            found = _with_version(found, newest)
    return found


def spell_moment(milliseconds: float) -> str:
    return f"{datetime.fromtimestamp(milliseconds / 1000, UTC):%Y-%m-%d %H:%M} UTC"


def _with_version(found: Identity, version: ModelVersion, alias: str = "") -> Identity:
    alias, registered = alias or min(version.aliases, default=""), spell_moment(version.creation_timestamp)
    return replace(found, name=version.name, version=str(version.version), alias=alias, registered=registered)


def _versions_of(store: Store, model_id: str) -> list[ModelVersion]:
    versions = []
    with suppress(*STORE_ERRORS):
        for each in json.loads(store.client.get_logged_model(model_id).tags.get(MLFLOW_MODEL_VERSIONS, "[]")):
            # A deleted version stays in that list.
            with suppress(*STORE_ERRORS):
                versions.append(store.client.get_model_version(each["name"], str(each["version"])))
    return versions


def _ml_model(address: str) -> dict[str, Any]:
    """The entries of the file `MLmodel`."""
    with suppress(*STORE_ERRORS, yaml.YAMLError, TypeError, ValueError):
        if is_model_uri(address):
            return mlflow.models.Model.load(address).to_dict()
        return dict(yaml.safe_load(Path(address, "MLmodel").read_bytes()))
    return {}
