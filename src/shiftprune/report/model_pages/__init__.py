"""The pages of the commands on a saved model."""
