"""The rows on which ensembles are scored."""

from shiftprune.proxies.views.recipes import VIEWS, Sees, ViewRecipe, register_view
from shiftprune.proxies.views.rows import RawRows, sample_rows
from shiftprune.proxies.views.view import View
