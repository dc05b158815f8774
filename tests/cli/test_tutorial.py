import json
import re
import shlex
from pathlib import Path

import mlflow
import pytest
from mlflow.pyfunc import scoring_server

from tests.test_docs import ROOT, examples

PAGE = ROOT / "docs" / "tutorial.md"
# Numbers with a decimal point, or from 100 to 9,999. Years have no comma, and are left out.
FIGURE = r"(?<![\d.,])(?:\d+\.\d+|\d,\d{3}|\d{3}(?!\d))"


def sections():
    """Each section's commands, with the exit status that the page gives them, and its prose."""
    for section in PAGE.read_text(encoding="utf-8").split("\n## ")[2:]:
        lines = "".join(re.findall(r"^```bash\n(.*?)^```", section, re.M | re.S)).replace("\\\n", " ")
        commands = [
            (shlex.split(line, comments=True), int(line.partition("# exit status ")[2] or 0))
            for line in lines.splitlines()
        ]
        yield commands, re.sub(r"```.*?```", "", section, flags=re.S)


def figures(text):
    return [float(each.replace(",", "")) for each in re.findall(FIGURE, text)]


@pytest.mark.usefixtures("undrawn")
def test_the_tutorial_leads_to_a_new_champion_and_quotes_what_is_printed(cli):
    exec("\n".join(examples(PAGE)), {})
    for commands, prose in sections():
        printed = ""
        for (program, *words), status in commands:
            if program == "shiftprune":
                ended = cli(*words, status=status)
                assert "has not seen" not in ended.err
                printed += ended.out
            elif program == "mlflow":
                served = mlflow.pyfunc.load_model(words[words.index("-m") + 1])
            else:
                # The server's own handler, without its process, which tests/tracking covers.
                body, kind = Path(words[-1].lstrip("@")).read_text(), words[words.index("-H") + 1].split()[1]
                answer = scoring_server.invocations(body, kind, served, served.metadata.get_input_schema())
        for verdict in re.findall(r"^> (.*)", prose, re.M):
            assert re.sub(FIGURE, "", verdict) == re.sub(FIGURE, "", printed.splitlines()[0])
        # Another processor's rounding can lead the search to other rules.
        for quoted in figures(prose):
            assert pytest.approx(quoted, rel=0.02 if quoted < 100 else 0.1) in figures(printed), printed
    predictions = json.loads(answer.response)["predictions"]
    assert len(predictions) == 365 and all(
        row["low"] < row["prediction"] < row["high"] for row in predictions
    )
    assert mlflow.MlflowClient().get_model_version_by_alias("births", "champion").tags["made_by"] == "adapt"
    register = ["register", "--name", "births", "--if-better"]
    assert "was adapted to about" in cli(*register, "1987.csv", status=2).err
