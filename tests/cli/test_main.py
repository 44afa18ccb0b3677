import subprocess
import sys
from pathlib import Path
from typing import get_args

from asr.cli import options
from asr.confidence.measures import MEASURES
from asr.lattice.decide import RULES


def test_numpy_is_not_loaded_before_its_threads_are_bounded():
    check = "import sys, asr.cli.main; sys.exit('numpy' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", check], cwd=Path(__file__).parents[2]) == 0


def test_the_choices_of_options_are_the_librarys():
    assert get_args(options.Rule) == RULES
    assert set(get_args(options.Measure)) == set(MEASURES)
