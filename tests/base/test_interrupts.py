import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

# Like a kernel, the key derivation does not return to Python, which so cannot raise anything.
BUSY = """
import hashlib, pathlib, signal, sys
from asr.base.files import writing
from asr.base.interrupts import exit_on_signals, scratch

signal.signal(signal.SIGINT, signal.SIG_DFL)
exit_on_signals()
with scratch() as folder, writing(folder / "inner"), writing(sys.argv[1]) as file:
    file.write(b"new")
    print(flush=True)
    hashlib.pbkdf2_hmac("sha256", b"", b"", 10**9)
"""


@pytest.mark.skipif(os.name == "nt", reason="signals cannot be sent")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_native_code_and_leaves_the_old_file(tmp_path, number):
    (path := tmp_path / "result").write_text("old")
    process = subprocess.Popen(
        [sys.executable, "-c", BUSY, path],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
    )
    try:
        process.stdout.readline()
        assert len(list(tmp_path.rglob("*.partial"))) == 3
        process.send_signal(number)
        assert process.wait(30) == 128 + number
    finally:
        process.kill()
        process.communicate()
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
