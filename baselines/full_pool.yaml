# Every tree of the pool, averaged and calibrated like a pruned ensemble. It has no settings.
{}
