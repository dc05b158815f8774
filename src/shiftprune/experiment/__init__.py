"""Study files in, runs out."""
