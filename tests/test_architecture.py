import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[1]


def test_imports_follow_the_contracts():
    linter = Path(sys.executable).with_name("lint-imports")
    linted = subprocess.run([linter, "--no-cache"], cwd=ROOT, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout


def test_no_files_import_each_other_even_inside_functions():
    graph = grimp.build_graph("shiftprune", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "shiftprune.pool.foreign.fitting" in imports["shiftprune.pool.growing"], "a local import"
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_the_library_works_without_importing_mlflow():
    script = (
        "import sys, shiftprune as sp;"
        "[getattr(sp, name) for name in sp.__all__ if name != 'log_model'];"
        "print('mlflow' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


ASKS_FOR_THE_KIND = re.compile(
    r"""isinstance\([^)]*\b(Binary|Multiclass|Regression|Numeric|Classification|\w+Labelling)\b
    | \b(target|outcome|problem)\.kind\s+(==|!=|in|not)\s
    | \b(if|not|and|or)\s+(len\()?[\w.]*\bclasses_?\)?(:|\s+(else|and|or|==|>)\s|\))""",
    re.VERBOSE,
)


def test_few_files_ask_for_the_kind_of_label():
    # These two read the classes of other libraries' estimators, before there is any target to ask.
    foreign = {ROOT / "src/shiftprune/pool/foreign" / name for name in ("ensembles.py", "estimators.py")}
    sources = [each for each in {*(ROOT / "src").rglob("*.py")} - foreign if "targets" not in each.parts]
    asking = [str(each.relative_to(ROOT)) for each in sources if ASKS_FOR_THE_KIND.search(each.read_text())]
    assert 0 < len(asking) <= 10, asking
