from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from shiftprune.study.draws import draws
from shiftprune.study.operators import Individual, crossover, mutate, pack

ensembles = st.sets(st.integers(0, 19), min_size=1)


def children(first, second):
    return [child.members for child in crossover(Individual(pack(first)), Individual(pack(second)))]


@given(first=ensembles, second=ensembles, seed=st.integers(0, 99))
def test_children_keep_sizes_and_shared_members_and_deal_out_the_rest(first, second, seed):
    draws.seed(seed)
    one, other = children(first, second)
    assert (one, other) == (sorted(set(one)), sorted(set(other)))
    assert (len(one), len(other)) == (len(first), len(second))
    assert (set(one) & set(other), set(one) | set(other)) == (first & second, first | second)


def test_every_deal_is_equally_likely():
    draws.seed(0)
    deals = Counter(tuple(children({0, 1, 9}, {2, 3, 9})[0]) for _ in range(6000))
    assert len(deals) == 6
    assert all(900 < count < 1100 for count in deals.values())


@given(members=ensembles, seed=st.integers(0, 99))
def test_mutation_replaces_exactly_one_member_if_it_can(members, seed):
    draws.seed(seed)
    mutant = mutate(Individual(pack(members)), n_members=20)[0].members
    assert mutant == sorted(set(mutant) & set(range(20)))
    assert len(mutant) == len(members)
    assert len(set(mutant) - members) == (len(members) < 20)


@given(members=ensembles, seed=st.integers(0, 99))
def test_resizing_keeps_within_bounds(members, seed):
    draws.seed(seed)
    mutant = mutate(Individual(pack(members)), n_members=20, max_size=len(members))[0].members
    assert max(1, len(members) - 1) <= len(set(mutant)) == len(mutant) <= len(members)
