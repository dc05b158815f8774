"""The paper's own figures, which are only ever shown under the names of the paper's own tasks."""

import functools
from typing import Any

import yaml

from shiftprune.baselines import BASELINES
from shiftprune.proxies import as_proxy
from shiftprune.runtime.folders import packaged_folder


@functools.cache
def published() -> dict[str, Any]:
    return yaml.safe_load((packaged_folder("baselines") / "published.yaml").read_text("utf-8"))


def published_auc(dataset: str, split: str, label: str) -> float | None:
    """The paper's AUC for a baseline or a pruned ensemble, if it reports one on this very task."""
    aucs = published()["auc"].get(split, {}).get(label.removeprefix("pruned: "))
    return dict(zip(published()["datasets"], aucs, strict=True)).get(dataset) if aucs else None


def paper_name(proxy: str) -> str:
    """The paper's short name for a proxy of its main comparison; any other proxy as it is."""
    return _paper_names().get(proxy, proxy)


@functools.cache
def _paper_names() -> dict[str, str]:
    return {as_proxy(name).name: name for name in published()["auc"]["ood_test"] if name not in BASELINES}
