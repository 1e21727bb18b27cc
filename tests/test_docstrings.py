"""Every public name is documented in full, and its examples run as written."""

import doctest
import inspect
import re
from functools import partial

import pytest

import noisygraph as ng


def public_callables():
    """The public functions, and the methods that take arguments. One line describes the others."""
    for name in ng.__all__:
        value = getattr(ng, name)
        if inspect.isfunction(value):
            yield pytest.param(value, id=name)
        for member, method in inspect.getmembers(value, inspect.isroutine):
            is_ours = (getattr(method, "__module__", None) or "").startswith("noisygraph")
            if is_ours and not member.startswith("_") and arguments_of(method):
                yield pytest.param(method, id=f"{name}.{member}")


def arguments_of(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


def section(function, heading):
    """The indented lines under a heading of the docstring."""
    found = re.search(rf"^{heading}:\n((?: .*\n?)+)", inspect.getdoc(function) or "", re.MULTILINE)
    return found[1] if found else ""


@pytest.mark.parametrize("function", list(public_callables()))
def test_arguments_and_result_are_described(function):
    described = re.findall(r"^    \**(\w+): \S", section(function, "Args"), re.MULTILINE)
    assert described == arguments_of(function)
    returns_something = inspect.signature(function).return_annotation is not None
    assert bool(section(function, "Returns")) == returns_something


@pytest.mark.parametrize("name", ng.__all__)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if name == "demo":  # Its eight fits need not be whole ones.
        monkeypatch.setattr("noisygraph.api.demo.train", partial(ng.train, epochs=2))
    value = getattr(ng, name)
    assert "Example:\n" in value.__doc__
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for docstring in doctest.DocTestFinder().find(value, name, globs={"ng": ng}):
        assert not any(doctest.SKIP in example.options for example in docstring.examples)
        runner.run(docstring)
    assert runner.tries > 0 and runner.failures == 0
