import ast
import json
import warnings

from hypothesis import given, settings
from hypothesis import strategies as st

from noisygraph.builders.amazon.literals import literals_to_json

TEXTS = st.text("ab'\"\\\n\t\x07 :,{}[]/nxué\U0001f600", max_size=8)
VALUES = st.recursive(
    TEXTS | st.integers() | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)
RECORDS = st.dictionaries(TEXTS, VALUES, max_size=4)


@settings(max_examples=150)
@given(st.lists(RECORDS, min_size=1, max_size=3), st.sampled_from([repr, ascii]))
def test_rewritten_lines_mean_the_same(records, write):
    lines = literals_to_json("\n".join(map(write, records)).encode()).split(b"\n")
    assert list(map(json.loads, lines)) == records


@settings(max_examples=200)
@given(RECORDS, st.integers(0, 60), st.integers(0, 2), st.sampled_from(["", *"'\"\\,/x"]))
def test_a_damaged_line_is_refused_or_read_as_python_reads_it(record, place, cut, inserted):
    line = repr(record)
    place %= len(line)
    line = line[:place] + inserted + line[place + cut :]
    try:
        ours = json.loads(literals_to_json(line.encode()))
    except ValueError:
        return
    with warnings.catch_warnings(action="ignore"):
        assert ours == ast.literal_eval(line)
