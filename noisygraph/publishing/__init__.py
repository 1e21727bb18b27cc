"""A folder of snapshots for others to use, with its dataset card and metadata."""

DATASET_KIND = "dataset"
DATASET_VERSION = 1
