"""Looking at a snapshot: its figures, its picture, and the checks that it must pass."""
