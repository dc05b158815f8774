import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import shiftprune as sp
from shiftprune.proxies import as_proxy
from shiftprune.proxies.catalogue import catalogue
from shiftprune.proxies.paper_names import PUBLISHED_PAIRS, SHORT_NAMES

NAMES = [term.name for term in catalogue()]
names = st.integers(0, len(NAMES) - 1).map(NAMES.__getitem__)
prefixes = st.sampled_from(["", "max:", "min:"])
weights = st.floats(allow_nan=False, allow_infinity=False).filter(bool)
pieces = st.sampled_from(
    [*"/+-*:._ 019e", "max:", "oob", "target", "auc", "bse", "ece", "kmeans", "lof", "std", "1e999"]
)


def test_every_name_in_the_catalogue_is_distinct_and_reads_back():
    assert len(set(NAMES)) == len(NAMES)
    assert [as_proxy(name).name for name in NAMES] == NAMES


@given(prefixes, st.lists(st.tuples(weights, names), min_size=1, max_size=3))
def test_sums_keep_their_weights_and_direction(prefix, parts):
    proxy = as_proxy(prefix + " + ".join(f"{weight!r} * {name}" for weight, name in parts))
    again = as_proxy(proxy.name)
    assert list(zip(again.weights, (term.name for term in again.terms), strict=True)) == parts
    assert again.direction == ("minimize" if prefix == "min:" else "maximize")


@given(prefixes, names)
def test_case_and_spaces_do_not_matter(prefix, name):
    assert as_proxy(f" {prefix}{name.replace('/', ' / ')} ".upper()).name == as_proxy(prefix + name).name


@given(st.text() | st.lists(pieces, max_size=8).map("".join))
@example("")
@example("oob/")
@example("oob/auc/kmeans5/")
@example("ece" + "9" * 5000)
@example("9" * 5000 + "_auc_std")
@example("oob/ece\N{SUPERSCRIPT TWO}")
def test_any_text_is_read_or_refused_as_bad_input(text):
    try:
        proxy = as_proxy(text)
    except sp.InputError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert as_proxy(proxy.name).name == proxy.name


@pytest.mark.parametrize(
    ("short", "full"),
    [
        ("10_uwl25_std", "validation/uwl25/kmeans10/std"),
        ("5_ec_mean", "validation/ec_mean/kmeans5/mean"),
        ("ec_std", "validation/ec_std"),
        ("cbccl", "validation/cbcel"),
        ("uwl15", "validation/uwl5"),
        ("validation/uwl15", "validation/uwl15"),
        ("oob/auc/domains", "oob/auc/domains/mean"),
        ("oob/auc/domains/worst", "oob/auc/domains/min"),
        ("oob/brier/eiil/worst", "oob/brier/eiil/max"),
        ("min:bse", "validation/brier"),
        ("max:bse", "max:validation/brier"),
        ("bse+cbcel", "-0.776651*validation/brier-0.223349*validation/cbcel"),
        ("cbcel+bse", "-0.223349*validation/cbcel-0.776651*validation/brier"),
        ("oob/brier+target/kl", "-0.5*oob/brier+0.5*target/kl"),
    ],
)
def test_short_forms(short, full):
    assert as_proxy(short).name == full


def test_all_the_names_and_pairs_of_the_paper_resolve():
    assert all(as_proxy(name).name.startswith("validation/") for name in SHORT_NAMES)
    for pair, published in PUBLISHED_PAIRS.items():
        assert as_proxy("+".join(pair)).weights == published
        assert np.abs(published).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("validaton/auc", "Did you mean 'validation'"),
        ("oob/brer", "Did you mean 'brier'"),
        ("oob/auc/kmeans1", "from 2 to 100"),
        ("oob/auc/lof/std", "takes no aggregate"),
        ("oob/auc/eiil/median", "Unknown aggregate"),
        ("oob/consistency", "perturbed view"),
        ("target/auc", "needs labels"),
        ("target/kl/eiil", "needs labels"),
        ("oob_weighted/q_statistic", "no row weights"),
        ("0.5*auc+brier", "every proxy a weight"),
        ("0*auc", "not all zero"),
        (7, "name or a function"),
    ],
)
def test_refusals_name_the_cause(name, message):
    with pytest.raises(sp.InputError, match=message):
        as_proxy(name)


def test_direction_and_what_is_seen():
    assert as_proxy("oob/auc/kmeans5/std").direction == "minimize"
    assert as_proxy("bse", "maximize").name == "max:validation/brier"
    with pytest.raises(sp.InputError, match="Drop one"):
        as_proxy("max:bse", "minimize")
    seen = [
        as_proxy(name).sees for name in ("auc", "oob_weighted/auc", "auc+target/kl", "ood_validation/auc")
    ]
    assert seen == ["source", "target_features", "target_features", "target_labels"]


def test_listing_by_part_pattern_or_short_name():
    assert list(sp.list_proxies()) == NAMES
    assert list(sp.list_proxies("oob/auc/kmeans5/m??")) == ["oob/auc/kmeans5/min", "oob/auc/kmeans5/max"]
    assert {name.split("/")[2] for name in sp.list_proxies("DBSCAN")} == {"dbscan"}
    assert "10 k-means" in sp.list_proxies("10_uwl25_std")["validation/uwl25/kmeans10/std"]
    assert sp.list_proxies("nothing[") == {}
