import re
import sys

import mlflow
import pandas as pd

from tests.cli.harness import TABLE, runs


def test_screen_ranks_proxies_and_logs_tables_and_figures(cli, folder):
    flags = ["--pool-size", 60, "--size", 8, "--ensembles", 80, "--proxy", "validation/*/kmeans5/mean"]
    ended = cli("screen", *TABLE, *flags, "--proxy", "oob/auc", "--truth", "brier", "--out", "out")

    proxies, pairs = pd.read_csv("out/proxies.csv"), pd.read_csv("out/pairs.csv")
    assert {"proxy", "pearson", "spearman", "precision_at_25", "percentile_at_25"} <= set(proxies)
    assert "oob/auc" in set(proxies["proxy"]) and {"r2", "mse"} <= set(pairs)
    assert proxies["proxy"][0] in ended.out and "OOD brier" in ended.out
    assert (folder / "out/report.html").exists() and not (folder / "out/model").exists()
    assert f"  shiftprune run {' '.join(TABLE)} --pool-size 60 --size 8" in ended.out
    page, deciding = (
        (folder / "out/report.html").read_text("utf-8"),
        f"{abs(proxies['choosing_score'][1]):.3f}",
    )
    assert deciding in ended.out and deciding in page and "paper" not in re.sub(r'base64,[^"]*', "", page)
    assert runs("screen")[0].info.run_name == "Screening of patients (hospital = east)"
    (child,) = runs("screening")
    logged = [file.path for file in mlflow.MlflowClient().list_artifacts(child.info.run_id)]
    assert {"proxies.csv", "pairs.csv"} <= set(logged) and sum(name.endswith(".png") for name in logged) == 2

    cli("report", "--out", "again")
    assert (folder / "again/proxies.csv").read_bytes() == (folder / "out/proxies.csv").read_bytes()


def test_what_cannot_be_screened_is_refused_before_any_work(cli):
    assert "--ood" in cli("screen", *TABLE[:4], status=2).err
    assert "'auc'" in cli("screen", *TABLE, "--truth", "auk", status=2).err
    assert "cannot differ" in cli("screen", *TABLE, "--pool-size", 100, status=2).err
    assert not runs()


def test_proxies_are_listed_when_piped_and_explained_in_a_terminal(cli, monkeypatch):
    names = cli("proxies").out.splitlines()
    assert len(set(names)) == len(names) >= 10_000
    assert cli("proxies", "10_uwl25_std").out == "validation/uwl25/kmeans10/std\n"
    assert "oob/brier" in cli("proxies", "oob/breir", status=2).err
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "cluster" in cli("proxies", "10_uwl25_std").out
