import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cortex_memory.integrations.wiring import jsonc

keys = st.sampled_from(["a", "b", "c", "//", 'é"}'])
leaves = st.none() | st.integers(2, 5) | st.sampled_from(["x", "/* no */", "http://h,]"])
values = st.recursive(leaves, lambda v: st.lists(v, max_size=3) | st.dictionaries(keys, v), max_leaves=8)
documents = st.dictionaries(keys, values)
gaps = st.sampled_from(["", " ", "\n  ", " // note, }\n", " /* ] */"])


@st.composite
def spelled(draw, value):
    """`value` as a person might write it: comments anywhere, and sometimes a trailing comma."""
    if not isinstance(value, dict | list):
        return json.dumps(value)
    if isinstance(value, dict):
        rows = [f"{json.dumps(k)}{draw(gaps)}:{draw(gaps)}{draw(spelled(v))}" for k, v in value.items()]
    else:
        rows = [draw(spelled(v)) for v in value]
    inside = ",".join(draw(gaps) + row + draw(gaps) for row in rows)
    inside += ("," if rows and draw(st.booleans()) else "") + draw(gaps)
    return f"{{{inside}}}" if isinstance(value, dict) else f"[{inside}]"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(documents.flatmap(spelled), documents)
def test_a_patched_file_holds_the_new_value(text, new):
    assert jsonc.loads(jsonc.patch(text, new)) == new


@settings(derandomize=True, deadline=None, max_examples=60)
@given(documents.filter(bool).flatmap(spelled), values)
def test_removing_an_added_member_gives_back_the_text(text, value):
    old = jsonc.loads(text)
    assert jsonc.patch(jsonc.patch(text, old | {"new": value}), old) == text


@pytest.mark.parametrize("indent", ["\t", "    "])
def test_a_new_member_is_indented_like_the_others(indent):
    new = {"a": {"b": 1, "c": [2]}}
    assert jsonc.patch(json.dumps({"a": {"b": 1}}, indent=indent), new) == json.dumps(new, indent=indent)


def test_a_comment_stays_beside_its_member():
    patched = jsonc.patch('{\n  "a": 1 // about a\n}', {"a": 1, "b": 2})
    assert patched == '{\n  "a": 1, // about a\n  "b": 2\n}'


def test_a_comment_outlives_the_last_member():
    assert "// mine" in jsonc.patch('{\n  // mine\n  "a": 1\n}', {})


def test_nesting_past_what_the_parser_can_take_is_refused():
    with pytest.raises(ValueError, match="nested too deeply"):
        jsonc.loads("[" * 500)
