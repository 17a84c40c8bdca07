"""A long branch with a reason for each commit, made quickly."""

import subprocess

from tests.filling import lines


def grow_branch(repo, count):
    """Add the branch `long` at HEAD, without checking it out. Gives its commits, oldest first."""
    script = [f"reset refs/heads/long\nfrom {repo.head}\n"]
    start = int(repo.git("log", "-1", "--format=%ct"))
    for number in range(count):
        message, text = f"Step {number}", f"step = {number}\n"
        script.append(
            f"commit refs/heads/long\ncommitter Test <test@example.com> {start + number} +0000\n"
            f"data {len(message)}\n{message}\nM 644 inline part{number % 50}.py\ndata {len(text)}\n{text}\n"
        )
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=repo.path, input="".join(script).encode(), check=True
    )
    return repo.git("rev-list", "--reverse", "HEAD..long").split()


def post_reasons(cortex, shas):
    """As CI does, without git: nothing but the sha ties each to its commit."""
    change = {"kind": "change", "repository": "r", "what": "Work"}
    changes = [change | {"sha": sha, "why": f"Reason {number}"} for number, sha in enumerate(shas)]
    assert cortex.import_lines(lines(*changes)).stored == len(shas)
