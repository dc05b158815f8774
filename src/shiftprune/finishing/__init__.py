"""From chosen members to a model, by the recipe that `FinishingOptions` declares."""
