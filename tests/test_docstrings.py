"""The examples in the public docstrings run as written."""

import doctest
import inspect

import pytest

import noisygraph as ng

FUNCTIONS = [name for name in ng.__all__ if inspect.isfunction(getattr(ng, name))]


@pytest.mark.parametrize("name", ng.__all__)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(getattr(ng, name), name, globs={"ng": ng}):
        assert runner.run(example).failed == 0
