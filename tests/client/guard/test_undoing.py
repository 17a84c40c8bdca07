"""What counts as undoing. Each case is a file before a commit, after it, and after an edit."""

import difflib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cortex_memory.client.guard.edits import Edit
from cortex_memory.client.guard.fingerprints import Source
from cortex_memory.client.guard.footprints import FileDiff, hunks_by_file
from cortex_memory.client.guard.hunks import packed, unpacked
from cortex_memory.client.guard.undoing import Fix, undoing

BROKEN = """\
def send(request):
    socket = connect(request.host)
    wait = 10
    socket.write(request.body)
    socket.flush()
    return socket.read(wait)


def fetch(address):
    link = dial(address)
    wait = 30
    return link.get(wait)
"""
GUARD = "    if socket.is_closed():\n        socket = reconnect(request)\n"
GUARDED = BROKEN.replace("    wait = 10\n", GUARD + "    wait = 10\n")
LONGER = BROKEN.replace("10", "30")
SHORTER = BROKEN.replace("    socket.flush()\n", "")
CHECKED = BROKEN.replace("socket.read(wait)", "socket.read(wait, strict=True)")


def hunks(path, old, new):
    diff = "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), n=5))
    text = diff[diff.index("\n@@") :].encode() if diff else b""
    return hunks_by_file([FileDiff(path, "", text)]).get(path, [])


def undoes(fixed, edited, stated=False, broken=BROKEN, path="net.py", elsewhere=""):
    found = unpacked(packed(hunks(path, broken, fixed)))
    fix = Fix(found, stated, sum(len(hunk.added) + len(hunk.removed) for hunk in found))
    edit = Edit(Source(path, fixed.encode()), Source(path, edited.encode()))
    other = Edit(Source("other.py", b""), Source("other.py", elsewhere.encode()))
    return undoing(edit, fix, [edit, other]) is not None


@pytest.mark.parametrize("fixed", [GUARDED, LONGER, SHORTER, CHECKED])
def test_a_fix_of_any_shape_is_undone_however_the_edit_is_disguised(fixed):
    assert undoes(fixed, BROKEN)
    assert undoes(fixed, BROKEN.replace("socket", "stream").replace("wait", "patience"))
    assert undoes(fixed, "\ufeff" + BROKEN.replace("    ", "\t").replace("\n", "  # note\r\n"))
    assert undoes(fixed, BROKEN + "\n\ndef ping():\n    return send(PING)\n")


@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize("fixed", [GUARDED, LONGER, SHORTER, CHECKED])
def test_formatting_renames_moves_and_deleting_the_feature_undo_nothing(fixed, stated):
    send, fetch = fixed.split("\n\n\n")
    harmless = {
        "respaced": fixed.replace("    ", "  ").replace(" = ", "="),
        "wrapped": fixed.replace("(", "(\n        ").replace(")", ",\n    )"),
        "renamed": fixed.replace("socket", "stream").replace("wait", "patience"),
        "moved": f"{fetch}\n\n{send}\n",
        "deleted": fetch,
        "the twin": f"{send}\n\n\n{fetch.replace('30', '10')}",
    }
    for name, edited in harmless.items():
        assert not undoes(fixed, edited, stated), name


def test_commenting_a_fix_out_undoes_it():
    assert undoes(GUARDED, GUARDED.replace(GUARD, "".join(f"#{line}" for line in GUARD.splitlines(True))))


def test_a_fix_that_is_built_on_or_moved_into_a_helper_still_stands():
    assert not undoes(GUARDED, GUARDED.replace("is_closed():", "is_closed() or socket.is_old():"), True)
    assert not undoes(CHECKED, CHECKED.replace("strict=True", "strict=True, size=8"), True)
    assert not undoes(GUARDED, BROKEN, True, elsewhere=f"def mend(socket, request):\n{GUARD}")
    assert not undoes(
        GUARDED, BROKEN + "def mend(s, request):\n" + GUARD.replace("socket", "self.socket"), True
    )


def test_a_known_fix_is_also_undone_in_other_words():
    assert undoes(CHECKED, CHECKED.replace("wait, strict=True", "2 * wait"), stated=True)


def test_swapping_a_name_back_undoes_a_swap_but_no_rename():
    assert undoes(BROKEN.replace("connect(", "connect_safely("), BROKEN)
    assert not undoes(BROKEN.replace("link", "line"), BROKEN)


def test_a_flipped_constant_is_no_rename():
    unchecked = BROKEN.replace("host)", "host, verify=False)").replace("address)", "address, verify=False)")
    assert undoes(unchecked.replace("False", "True"), unchecked, broken=unchecked)


def test_a_common_line_in_another_file_is_no_move():
    fixed = BROKEN.replace(
        "    wait = 10\n", "    if socket.is_closed():\n        return None\n    wait = 10\n"
    )
    assert undoes(fixed, BROKEN, elsewhere="def nothing():\n    return None\n")


@pytest.mark.parametrize(
    ("path", "comment"),
    [("a.rake", "# x"), ("a.php", "# x"), ("a.php", "/* x */"), ("a.vue", "<!-- x -->"), ("a.clj", ";; x")],
)
def test_each_language_has_its_own_comments(path, comment):
    assert Source(path, f"go\n{comment}\nstop {comment}\n".encode()).lines == [b"go", b"stop"]


def test_deleting_a_small_feature_undoes_nothing():
    assert not undoes(BROKEN + "\n\ndef ping():\n    return send(PING)\n", BROKEN)


def test_comments_and_docstrings_are_no_code():
    documented = BROKEN.replace("(request):\n", '(request):\n    """Send it.\n\n    Never twice.\n    """\n')
    assert not undoes(documented, BROKEN, stated=True)
    assert undoes(documented.replace("10", "30"), BROKEN)
    assert undoes(documented.replace("    wait = 10\n", GUARD + "    wait = 10\n"), BROKEN)
    c = 'int f(void) {\n  /* Old\n     words */\n  accept("*/*");\n  return g();\n}\n'
    assert hunks("a.c", c, c.replace("words", "thoughts")) == []
    assert undoes(c.replace("g()", "g() + 1"), c, broken=c, path="a.c")


def test_a_formatter_s_sweep_leaves_no_footprint_even_beside_a_real_change():
    old = "a{0} = f(one{0},\n      two{0})\nb{0} = ('x '\n     'y{0}')\nc{0} = g(three{0}, four{0})\n"
    new = 'a{0} = f(\n    one{0},\n    two{0},\n)\nb{0} = "x y{0}"\nc{0} = g(\n    three{0}, four{0}\n)\n'
    old, new = ("".join(map(text.format, range(10))) for text in (old, new))
    found = packed(hunks("a.py", old + "d = 1\n", new + "d = 2\n"))
    assert (len(found["removed"]), len(found["added"])) == (1, 1)


def test_a_line_with_a_secret_has_no_fingerprint_even_as_a_neighbour():
    found = []
    for secret in ("hunter2hunter2", "swordfish99x"):
        old = f'host = "db"\npassword = "{secret}"\nport = 1\ntoken = "{secret}a1"\n'
        found.append(hunks("a.py", old, old.replace("port = 1", "port = 2").replace("a1", "b2")))
    assert found[0] == found[1] != []
    assert hunks(".env", "A=1\n", "A=2\n") == []


lines = st.lists(st.sampled_from(["a()", "b()", "c()", "d = 1", "e = 2", "return", ""]), max_size=25)


@given(lines, lines)
def test_an_edit_s_blocks_turn_one_version_into_the_other(old, new):
    before, after = (Source("a.py", "\n".join(side).encode()) for side in (old, new))
    made = list(before.lines)
    for block in reversed(Edit(before, after, renames={}).blocks):
        made[block.old.start : block.old.stop] = after.lines[block.new.start : block.new.stop]
    assert made == after.lines
