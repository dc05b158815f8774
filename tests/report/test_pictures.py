import io

import matplotlib
import pandas as pd
import pytest
from matplotlib.image import imread

from shiftprune.evaluation import evaluate
from shiftprune.report import fitness_picture, pareto_picture, pr_picture

NAME = r"$\nonsense{x$ " * 20


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "draw",
    [
        lambda: pr_picture({NAME: evaluate([0, 1, 1], [0.3, 0.2, 0.9])}, NAME),
        lambda: fitness_picture(pd.DataFrame({NAME: [0.5]})),
        lambda: pareto_picture(pd.DataFrame({NAME: [0.2, 0.1], "n_trees": [1, 2], "members": [[1], [1, 2]]})),
    ],
    ids=["precision and recall", "fitness", "front"],
)
def test_long_names_stay_text_whatever_the_users_matplotlib_settings(draw):
    with matplotlib.rc_context({"text.usetex": True}):
        pixels = imread(io.BytesIO(draw()))
        assert matplotlib.rcParams["text.usetex"]
    assert (pixels[..., 2] > pixels[..., 0] + 0.5).any(), "the blue line is missing"
