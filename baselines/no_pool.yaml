# The default teacher without the pruned trees, which shows what the pool buys. It has no settings.
{}
