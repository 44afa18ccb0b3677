import subprocess
import sys
from pathlib import Path


def test_numpy_is_not_loaded_before_its_threads_are_bounded():
    check = "import sys, asr.cli.main; sys.exit('numpy' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", check], cwd=Path(__file__).parents[2]) == 0
