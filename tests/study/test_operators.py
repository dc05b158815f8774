import random

from hypothesis import given
from hypothesis import strategies as st

from shiftprune.study.operators import Individual, crossover, mutate, mutate_or_resize

ensembles = st.frozensets(st.integers(0, 19), min_size=1)


@given(first=ensembles, second=ensembles, seed=st.integers(0, 99))
def test_children_keep_sizes_and_shared_members_and_deal_out_the_rest(first, second, seed):
    random.seed(seed)
    one, other = (child.members for child in crossover(Individual(first), Individual(second)))
    assert (len(one), len(other)) == (len(first), len(second))
    assert (one & other, one | other) == (first & second, first | second)


@given(members=ensembles, seed=st.integers(0, 99))
def test_mutation_replaces_exactly_one_member_if_it_can(members, seed):
    random.seed(seed)
    mutant = mutate(Individual(members), n_members=20)[0].members
    assert len(mutant) == len(members)
    assert len(mutant - members) == (len(members) < 20)
    assert mutant <= set(range(20))


@given(members=ensembles, seed=st.integers(0, 99))
def test_resizing_keeps_within_bounds(members, seed):
    random.seed(seed)
    mutant = mutate_or_resize(Individual(members), n_members=20, max_size=len(members))[0].members
    assert max(1, len(members) - 1) <= len(mutant) <= len(members)
