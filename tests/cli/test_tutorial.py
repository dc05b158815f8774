import json
import re
import shlex
from pathlib import Path

import mlflow
import pytest
from mlflow.pyfunc import scoring_server

from tests.test_docs import ROOT, examples

PAGE = ROOT / "docs" / "tutorial.md"
QUICKER = ["--pool-size", "60", "--generations", "2", "--baselines", "none", "--no-distill"]


def commands():
    """Each command's words, and the exit status that the page gives it."""
    blocks = re.findall(r"^```bash\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.M | re.S)
    for line in "".join(blocks).replace("\\\n", " ").splitlines():
        yield shlex.split(line, comments=True), int(line.partition("# exit status ")[2] or 0)


@pytest.mark.usefixtures("undrawn")
def test_the_tutorial_leads_to_a_new_champion(cli):
    exec("\n".join(examples(PAGE)), {})
    for (program, *words), status in commands():
        if program == "shiftprune":
            assert "has not seen" not in cli(*words, *QUICKER * (words[0] == "run"), status=status).err
        elif program == "mlflow":
            served = mlflow.pyfunc.load_model(words[words.index("-m") + 1])
        else:
            # The server's own handler, without its process, which tests/tracking covers.
            body, kind = Path(words[-1].lstrip("@")).read_text(), words[words.index("-H") + 1].split()[1]
            answer = scoring_server.invocations(body, kind, served, served.metadata.get_input_schema())
    predictions = json.loads(answer.response)["predictions"]
    evaluated = mlflow.search_runs(
        search_all_experiments=True, filter_string="tags.`shiftprune.kind` = 'evaluate'"
    )
    mean = sum(each["probability"] for each in predictions) / 500
    assert mean == pytest.approx(evaluated["metrics.mean_probability"][0])
    assert mlflow.MlflowClient().get_model_version_by_alias("cover", "champion").tags["made_by"] == "adapt"
    register = ["register", "--name", "cover", "--if-better"]
    assert "was adapted to about" in cli(*register, "march.csv", status=2).err
