"""Made-up tables for tests."""

import numpy as np
import pandas as pd


def patients(n_rows=3000, seed=0):
    """Mixed columns with gaps. Patients of the hospital `east` are older than the others."""
    rng = np.random.default_rng(seed)
    hospital = rng.choice(["north", "south", "west", "east"], n_rows)
    age = np.round(rng.normal(55, 12, n_rows) + 12 * (hospital == "east"))
    visits = rng.poisson(2, n_rows)
    glucose = np.round(rng.normal(6, 1.5, n_rows), 2)
    ward = rng.choice(["cardiac", "general", "renal", "surgical"], n_rows, p=[0.2, 0.5, 0.1, 0.2])
    smoker = rng.choice(["no", "yes"], n_rows, p=[0.7, 0.3])
    risk = (age - 58) / 15 + 0.4 * (visits - 2) + 0.4 * (glucose - 6) + (ward == "renal") + (smoker == "yes")
    readmitted = rng.random(n_rows) < 1 / (1 + np.exp(0.7 - risk))
    return pd.DataFrame(
        {
            "hospital": hospital,
            "age": age,
            "visits": visits,
            "glucose": np.where(rng.random(n_rows) < 0.1, np.nan, glucose),
            "pulse": np.round(rng.normal(75, 10, n_rows)),
            "ward": ward,
            "smoker": smoker,
            "readmitted": np.where(readmitted, "Yes", "No"),
        }
    )


def stays(kind, n_rows=1500, seed=0):
    """The patients with a label `stay`: a number of days, one of three classes, or one of two."""
    rows = patients(n_rows, seed).drop(columns="readmitted")
    noise = np.random.default_rng(seed + 1).normal(0, 1, n_rows)
    days = 8 + (rows["age"] - 55) / 6 + rows["visits"] + 3 * (rows["ward"] == "renal") + noise
    names = {"binary": ["brief", "long"], "multiclass": ["brief", "usual", "long"]}.get(kind)
    return rows.assign(stay=pd.qcut(days, len(names), labels=names).astype(str) if names else days)


QUOTED = 'it\'s "odd"; -- \\ %s ?'
PLACES = ["Zürich", "ÉCOLE", "Straße", "ΟΔΟΣ", "Нижний Новгород", "5 µg", "İzmir", "Na", "東京", QUOTED]


def every_kind_of_column(n_rows=1200):
    """Rows with gaps, ranks, level rates, codes, truths, dates and awkward names; and a noisy signal."""
    rng, rows = np.random.default_rng(1), patients(n_rows).drop(columns=["hospital", "readmitted", "pulse"])
    place, shop = rng.integers(len(PLACES), size=n_rows), rng.zipf(1.3, n_rows) % 60
    seconds, serial = rng.integers(10**8, size=n_rows), rng.integers(40, size=n_rows)
    rows = rows.rename(columns={"visits": "low", "smoker": "_Add1"}).assign(
        **{QUOTED: np.array(PLACES)[place]},
        shop=[f"Shop {each}" for each in shop],
        code=pd.Categorical(place % 3),
        insured=shop % 2 == 0,
        seen=(pd.Timestamp("2019-12-01") + pd.to_timedelta(seconds, "s")).where(serial > 2),
        serial=1e12 + serial,
    )
    rows.loc[::9, "ward"] = None
    signal = rows["age"] / 12 + rows["glucose"].fillna(9) / 2 + place % 4 + shop % 3 + seconds / 4e7
    return rows, signal + serial / 15 + rng.normal(size=n_rows)


def over_time(rows, n_days=730):
    """The rows in the order of a new column `date`, from 2021 on."""
    days = np.arange(len(rows)) * n_days // len(rows)
    return rows.assign(date=pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D"))


def claims(n_rows=3000, seed=0):
    """Counts with an exposure, and their true rates."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "age": rng.normal(size=n_rows),
            "car": rng.choice(["van", "coupe"], n_rows),
            "years": rng.uniform(0.1, 4, n_rows),
        }
    )
    rates = np.exp(rows["age"] * 0.8 - (rows["car"] == "van"))
    return rows.assign(claims=rng.poisson(rates * rows["years"])), rates
