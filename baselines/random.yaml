# Members drawn by the seed alone, averaged and calibrated like a pruned ensemble. It has no settings.
{}
