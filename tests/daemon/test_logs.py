import json
import subprocess
import sys

WRITER = """
import logging, pathlib, sys
from cortex_memory.daemon import server
server.FILE_BYTES = 2000
server.configure_log(pathlib.Path(sys.argv[1]), echo=True)
for _ in range(50):
    try:
        raise OSError("postgresql://cortex:hunter2-hunter2@db/cortex")
    except OSError:
        logging.getLogger("cortex_memory.test").exception("Two\\nlines")
"""


def test_logs_are_rotated_json_lines_without_secrets(tmp_path):
    echoed = subprocess.run([sys.executable, "-c", WRITER, tmp_path], capture_output=True, text=True).stderr
    files = list((tmp_path / "logs").iterdir())
    written = "".join(file.read_text() for file in files)
    assert len(files) == 4
    assert all("OSError" in json.loads(line)["message"] for line in written.splitlines())
    assert "OSError" in echoed
    assert "hunter2" not in written + echoed
