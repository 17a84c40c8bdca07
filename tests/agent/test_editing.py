import pytest
from hypothesis import given
from hypothesis import strategies as st

from cortex_memory.agent.diffs import unified
from cortex_memory.agent.editing import replaced
from cortex_memory.protocol.errors import Invalid

CODE = "class A:\n    def f(self, a, b):\n        if a:\n            return a - b\n        return 0\n"
GO = "func f() {\n\tif a {\n\t\treturn 1\n\t}\n}\n"


@pytest.mark.parametrize(
    ("text", "old", "new", "wanted"),
    [
        (CODE, "return a-b", "return a + b", CODE.replace("a - b", "a + b")),
        (CODE, "a-b", "a + b", CODE.replace("a - b", "a + b")),
        (
            CODE,
            "if a:\n    return a - b",
            "if b:\n    return b",
            CODE.replace("a:", "b:").replace("a - b", "b"),
        ),
        (
            CODE,
            "if a: \n            return a - b",
            "if b:\n            return a - b",
            CODE.replace("a:", "b:"),
        ),
        (CODE, "\nif a:\n\n  return a - b  \n", "\nif b:\n  return a - b\n", CODE.replace("a:", "b:")),
        (CODE, "def f(self,\n      a, b):", "def f(self):", CODE.replace("self, a, b", "self")),
        (CODE, "if a:\n  return a - b\n", "", "class A:\n    def f(self, a, b):\n        return 0\n"),
        (
            CODE,
            "if a:\n  return a - b",
            "if a:\n  if b:\n    return 1",
            CODE.replace("return a - b", "if b:\n                return 1"),
        ),
        (
            CODE,
            "    return  0",
            "    return 0\n\ndef g(self):\n    pass",
            f"{CODE}\n    def g(self):\n        pass\n",
        ),
        (
            GO,
            "    if a {\n        return 1\n    }",
            "    if a {\n        for {\n            g()\n        }\n    }",
            GO.replace("return 1", "for {\n\t\t\tg()\n\t\t}"),
        ),
        ("a = 1\r\nb = 2\r\n", "a=1\nb=2\n", "a = 3\nb = 4\n", "a = 3\r\nb = 4\r\n"),
        ("\ufeffa = 1\n", "a=1", "a = 2", "\ufeffa = 2\n"),
        ("x=1\nx = 1\n", "x = 1", "x = 2", "x=1\nx = 2\n"),
    ],
)
def test_spacing_is_forgiven_and_the_file_keeps_its_own(text, old, new, wanted):
    assert replaced(text, old, new) == wanted


@pytest.mark.parametrize(
    ("text", "old", "complaint"),
    [
        ("max=10\n", "x = 1", "not in the file"),
        ("return a + b\n", "return  a\n", "not in the file"),
        ("x = 1\nx  = 1\n", "x=1", "several times"),
        (CODE, " ", "blank"),
        # Flattened, so which of the new lines belong under the `if` cannot be told.
        (CODE, "if a:\nreturn a - b\nreturn 0", "Copy the text exactly"),
    ],
)
def test_nothing_is_guessed(text, old, complaint):
    with pytest.raises(Invalid, match=complaint):
        replaced(text, old, "new")


def test_a_miss_shows_the_nearest_lines_as_they_are():
    text = "# filler\n" * 50 + CODE + "# filler\n" * 50
    with pytest.raises(Invalid) as miss:
        replaced(text, "if x:\n  return a - c", "pass")
    assert str(miss.value).endswith("lines are 52-55:\n" + CODE.removeprefix("class A:\n").rstrip())


@given(
    st.lists(st.integers(-2, 1), min_size=2, max_size=12),
    st.sampled_from(["  ", "    ", "\t"]),
    st.sampled_from(["  ", "    ", "\t"]),
    st.data(),
)
def test_lines_quoted_in_any_indentation_are_edited_in_the_files(moves, file_step, model_step, data):
    depths = [0]
    for move in moves:
        depths.append(max(depths[-1] + move, 0))
    first = data.draw(st.integers(0, len(depths) - 2))
    last = data.draw(st.integers(first + 1, len(depths) - 1))
    text = "".join(f"{file_step * depth}v{n} = old\n" for n, depth in enumerate(depths))
    least = min(depths[first : last + 1])
    old = "".join(f"{model_step * (depths[n] - least)}v{n}=old\n" for n in range(first, last + 1))
    wanted = text
    for n in range(first, last + 1):
        wanted = wanted.replace(f"v{n} = old", f"v{n}=new")
    assert replaced(text, old, old.replace("old", "new")) == wanted


def test_a_diff_shows_the_change_with_its_place_however_long_the_file():
    old = "".join(f"line {n}\n" for n in range(1, 50_001))
    assert unified("f", old, old.replace("line 30000\n", "new\n")).split("\n")[2:] == [
        "@@ line 29997",
        *(f" line {n}" for n in range(29997, 30000)),
        "-line 30000",
        "+new",
        *(f" line {n}" for n in range(30001, 30004)),
    ]
