"""An experiment's results as data: means, paired differences and cautions."""
