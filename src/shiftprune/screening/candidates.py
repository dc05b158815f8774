"""Which proxies a screening tries, and whether it can run at all."""

from collections.abc import Sequence
from functools import cache, partial

from shiftprune.proxies import as_proxy
from shiftprune.proxies.catalogue import catalogue, matching
from shiftprune.proxies.term import Term, UnmetNeed
from shiftprune.runtime.errors import InputError
from shiftprune.screening.truth import DEFAULT_TRUTH, check_truth_labels, check_truth_origins, truth_term
from shiftprune.task.task import Task

Names = str | Sequence[str] | None

NO_TRUTH = (
    "Screening needs labelled rows from a shifted population, as the truth to rank proxies against, and {} "
    "has none. Name them with `domain` and `ood`, or with `ood_data`. "
    "Without them, use `shiftprune run` with the default proxy, or with the top proxies of other tasks."
)


def check_screenable(task: Task, truth: str = DEFAULT_TRUTH, proxies: Names = None) -> None:
    """Refuse a screening that cannot run, before any pool is grown."""
    if "ood_validation" not in task.splits:
        raise InputError(NO_TRUTH.format(f"the task {task.name!r}"))
    check_truth_labels(task.splits["ood_validation"].labels)
    check_truth_origins(truth_term(truth, task.outcome), task.splits["ood_validation"])
    choose_terms(proxies, lambda part: part.unmet_need(task))


def choose_terms(proxies: Names, need_of_part: UnmetNeed) -> list[Term]:
    """Patterns give the catalogue's terms that the data allows; a term given by name must be possible."""
    unmet_need = partial(Term.unmet_need, need_of_part=cache(need_of_part))
    if proxies is None:
        return [term for term in catalogue() if not unmet_need(term)]
    terms: list[Term] = []
    for name in [proxies] if isinstance(proxies, str) else proxies:
        if not isinstance(name, str):
            raise InputError(
                f"Screening takes names, not {name!r:.80}. Name a function with register_metric."
            )
        found = matching(name) if is_pattern(name) else [_single_term(name)]
        if not found:
            raise InputError(f"No proxy fits the pattern {name!r}. `shiftprune proxies` lists the names.")
        if all(map(unmet_need, found)):
            raise InputError(f"The proxy {name} needs {unmet_need(found[0])}.")
        terms += [term for term in found if not unmet_need(term)]
    if not terms:
        raise InputError("The list of proxies to screen is empty. Leave it out to screen them all.")
    return list(dict.fromkeys(terms))


def is_pattern(name: str) -> bool:
    return bool(set(name) & set("*?["))


def _single_term(name: str) -> Term:
    proxy = as_proxy(name)
    if proxy.weights:
        raise InputError(f"Screening fits its own pairs. Give the parts of {name!r} as separate proxies.")
    if proxy.sees == "target_labels":
        raise InputError(
            f"{proxy.name} is computed on the very rows that are the truth. Screen another view."
        )
    return proxy.terms[0]
