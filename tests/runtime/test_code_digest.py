import sys
from types import ModuleType

import pytest

from shiftprune.runtime.code_digest import code_digest

SOURCE = """
import functools
import numpy as np

POWER, TABLE = 2, np.array([1, 2])

def times(by):
    return lambda x: by * x

@functools.cache
def helper(n):
    return helper(n - 1) if n else 3

def make(offset):
    def metric(y, p, cut=0.5, *, scale=times(4), kind=None):
        errors = [abs(each) ** POWER for each in y - p if kind in {"one", "two", "three"}]
        return scale(np.mean(errors)) + offset + helper(1) + TABLE[0] + cut

    return metric

function = functools.partial(make(5), kind="one")
"""


def digest_of(source):
    exec(source, names := {"__name__": "plugin"})
    return code_digest(names["function"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("y - p", "y + p"),
        ("np.mean", "np.median"),
        ("= 2, np", "= 3, np"),
        ("[1, 2]", "[1, 3]"),
        ("else 3", "else 4"),
        ("make(5)", "make(6)"),
        ("cut=0.5", "cut=0.6"),
        ("times(4)", "times(5)"),
        ("by * x", "by / x"),
        ('kind="one"', 'kind="two"'),
    ],
)
def test_an_edit_anywhere_that_a_function_reaches_changes_its_digest(old, new):
    assert digest_of(SOURCE.replace(old, new)) != digest_of(SOURCE) == digest_of(SOURCE)


def test_plain_code_keeps_its_digest_and_code_without_a_pickle_never_does():
    plain = "POWER = 2\nfunction = lambda y, p: abs(y - p) ** POWER"
    assert digest_of(plain) == digest_of(plain)
    locked = "import threading\nLOCK = threading.Lock()\nfunction = lambda: LOCK"
    assert digest_of(locked) != digest_of(locked)


def test_a_helper_in_another_module_of_the_users_counts(tmp_path, monkeypatch):
    def digest_with(helper):
        monkeypatch.setitem(sys.modules, "helpers", module := ModuleType("helpers"))
        module.__file__ = str(tmp_path / "helpers.py")
        exec(helper, vars(module))
        return digest_of("from helpers import twice\nfunction = lambda x: twice(x)")

    first = digest_with("def twice(x): return 2 * x")
    assert first == digest_with("def twice(x): return 2 * x") != digest_with("def twice(x): return x + x")
