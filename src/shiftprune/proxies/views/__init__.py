"""The rows on which ensembles are scored."""

from shiftprune.proxies.views.recipes import VIEWS, Sees, ViewRecipe, register_view
from shiftprune.proxies.views.rows import Rows, sample_rows, spread_positions
from shiftprune.proxies.views.view import View

__all__ = ["VIEWS", "Rows", "Sees", "View", "ViewRecipe", "register_view", "sample_rows", "spread_positions"]
