"""The answer of each command on a saved model, for a reader who does not know AUC or log-odds."""
