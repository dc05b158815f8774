"""What is done with a fitted model, one file each: the Python function, and the command built on it.

Python callers need no MLflow and no page, so a `*_command` function imports those itself.
"""
