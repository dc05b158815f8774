import pytest

import shiftprune as sp
from tests.made_up import stays


@pytest.fixture(scope="package", params=["multiclass", "regression"])
def task(request):
    return sp.Task.from_frame(stays(request.param), target="stay", domain="hospital", ood=["east"])


@pytest.fixture(scope="package")
def pool(task):
    return sp.grow_pool(task, 60, cache=False)
