"""The paper's own figures, which are only ever shown under the names of the paper's own tasks."""

import functools
from collections.abc import Iterable
from typing import Any

import yaml

from shiftprune.baselines import BASELINES
from shiftprune.datasets.catalogue import CATALOGUE
from shiftprune.proxies import as_proxy
from shiftprune.runtime.folders import packaged_folder


@functools.cache
def published() -> dict[str, Any]:
    return yaml.safe_load((packaged_folder("baselines") / "published.yaml").read_text("utf-8"))


def cites_paper(datasets: Iterable[str]) -> bool:
    """A page on the user's own tables does not. A name may be followed by its variant, in brackets."""
    return any(name.partition(" (")[0] in (*CATALOGUE, *published()["datasets"]) for name in datasets)


def as_in_paper(part: str, datasets: Iterable[str]) -> str:
    """The end of a caption."""
    return f" (as in the paper's {part})" if part and cites_paper(datasets) else ""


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
