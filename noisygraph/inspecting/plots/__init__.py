"""The picture of a snapshot: clean against noisy."""
