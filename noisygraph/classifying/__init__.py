"""Filling in missing labels: one fit on every known label, and predictions for new nodes."""
