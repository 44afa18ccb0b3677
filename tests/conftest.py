import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of real speech and format samples beside the checkout."""
    path = Path(__file__).resolve().parents[2] / "shared"
    if not path.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("../shared is missing")
    return path


@pytest.fixture
def run_asr(monkeypatch, capsys):
    """Run the command line in this process; returns (exit status, stdout, stderr)."""
    from asr.cli.main import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["asr", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
