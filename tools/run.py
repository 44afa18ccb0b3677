"""Install the project into `.venv`, then run the tests or the demo. It needs only Python.

python tools/run.py test [PYTEST OPTIONS]
python tools/run.py demo
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {"test": (".[test]", ["pytest"]), "demo": (".", ["asr", "demo"])}


def main(task: str = "", *options: str) -> int:
    if task not in TASKS:
        sys.exit(__doc__)
    requirement, command = TASKS[task]
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", requirement]
    return subprocess.call(install, cwd=ROOT) or subprocess.call(
        [PYTHON, "-m", *command, *options], cwd=ROOT
    )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
