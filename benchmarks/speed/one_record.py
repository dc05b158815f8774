"""One raw row against release 0.2.0, with the same distilled model: as a record, and as a server's frame.

The table is that of `benchmarks.scale`, with a column of months that it writes like Mar-2018.
"""

import json

import pandas as pd

from benchmarks.scale import made_up_rows
from benchmarks.speed.measuring import Bench
from benchmarks.speed.releases import CHECKOUT, checkout_of, python_in

_TRAIN = """
import sys, pandas as pd, shiftprune as sp
rows = pd.read_parquet(sys.argv[1])
sp.ShiftPruneClassifier(150, n_generations=1).fit(rows, rows.pop("label")).model_.save(sys.argv[2])
"""
# Many different rows, so that one path through the trees is not all that is in cache.
_TIME = """
import json, sys, timeit, pandas as pd, shiftprune as sp
rows, model = pd.read_parquet(sys.argv[1]).drop(columns="label").head(200), sp.load_model(sys.argv[2])
plain = rows.assign(month=pd.to_datetime(rows["month"], format="%b-%Y").dt.strftime("%Y-%m-%d"))
forms = {
    "One record, with an ISO date": plain.to_dict("records"),
    "One record, with a date like `Mar-2018`": rows.to_dict("records"),
    "A frame of one row": [plain[at : at + 1] for at in range(len(rows))],
}
def answers(given):
    return [model.predict_proba(each)[0, 1] for each in given]
def seconds(given):
    times = []
    while sum(times) < 3:
        times.append(timeit.timeit(lambda: answers(given), number=1))
    return min(times) / len(given)
print(json.dumps({form: [sum(answers(given)), seconds(given)] for form, given in forms.items()}))
"""


def run(bench: Bench) -> None:
    rows, old = made_up_rows(bench.sized(5000, 400), seed=0), checkout_of("0.2.0", bench.work)
    months = pd.date_range("2015", periods=60, freq="MS").strftime("%b-%Y")
    table, model = str(bench.work / "months.parquet"), str(bench.work / "months-model")
    rows.assign(month=months[rows.index % len(months)]).to_parquet(table)
    python_in(old, ["-c", _TRAIN, table, model])
    ours, theirs = (json.loads(python_in(each, ["-c", _TIME, table, model])[1]) for each in (CHECKOUT, old))
    for form, (total, seconds) in ours.items():
        quality = f"The same model; equal to {abs(total - theirs[form][0]):.0e}"
        bench.compare(form, seconds, "Release 0.2.0", theirs[form][1], quality)
