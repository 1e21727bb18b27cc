"""Learning on noisy graphs: build a graph, add noise, then train and compare models."""

import os

import lazy_loader

# `__init__.pyi` lists the public names. Each is imported on first use, so torch loads only
# for the functions that need it.
# Huge pages for torch's large tensors, on Linux. Page faults would take a third of a large epoch.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
