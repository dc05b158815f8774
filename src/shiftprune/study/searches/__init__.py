"""Searches in place of evolution: published pruners, our `qiao_peng`, and the user's own."""

from shiftprune.study.searches import caruana, clusters, complementariness, individual_error, qiao_peng
from shiftprune.study.searches.problem import SearchProblem
from shiftprune.study.searches.registry import SEARCHES, Search, check_search, register_search

SEARCHES.add(
    Search("caruana", caruana.select),
    Search("clusters", clusters.select, "rows"),
    Search("complementariness", complementariness.select, "rows"),
    Search("individual_error", individual_error.select, "rows"),
    Search("qiao_peng", qiao_peng.select, "rows"),
)
