"""Prune the pool's nodes to a few rules, beside a curve or a table for each column."""
