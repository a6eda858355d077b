"""How long users wait for generation, compilation and calls, as ratios to peers measured in the same run."""
