import os
import subprocess
import sys

PROGRAM = """
import logging, sys
import numpy as np
from asr.base.kernel import kernel

@kernel
def first(values):
    return values[0]

logging.basicConfig(level=logging.INFO)
print(*(first(np.array([1.5], kind)) for kind in sys.argv[1:]))
"""


def run(folder, *kinds):
    """What the program prints, and whether it had to compile."""
    if not (program := folder / "program.py").exists():
        program.write_text(PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    done = subprocess.run(
        [sys.executable, program, *kinds], env=environment, capture_output=True, text=True
    )
    return done.stdout.split(), "Compiling" in done.stderr


def test_each_signature_has_its_own_file_and_a_damaged_one_is_built_again(tmp_path):
    assert run(tmp_path, "f8", "i4") == (["1.5", "1"], True)
    assert run(tmp_path, "i4", "f8") == (["1", "1.5"], False)
    emptied, altered = tmp_path.glob("kernels/*/*.nbc")
    emptied.write_bytes(b"")
    altered.write_bytes(altered.read_bytes()[:-100] + bytes(100))
    assert run(tmp_path, "f8", "i4") == (["1.5", "1"], True)
