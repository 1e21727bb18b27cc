"""Snapshots as other libraries' graphs. Neither library is imported until it is needed."""
