"""The metrics by which each kind of target judges a model, with their intervals."""
