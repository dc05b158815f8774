from unittest.mock import patch

from matplotlib.figure import Figure
from PIL import Image


def blank_pictures():
    """A context in which figures are built but saved as one pixel. Drawing is half of a small run's time."""
    return patch.object(Figure, "savefig", lambda figure, file, **_: Image.new("1", (1, 1)).save(file, "png"))
