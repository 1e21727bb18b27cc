"""Graphs from other libraries. Neither library is imported until it is needed."""
