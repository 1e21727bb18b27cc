"""Running a snapshot's recipe again: as calls of the public functions, or as shell commands."""
