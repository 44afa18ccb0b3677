"""Rules for the source as a whole."""

import doctest
import importlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path.read_text("utf-8")
    for path in sorted((ROOT / "asr").rglob("*.py"))
}


def test_no_two_public_classes_share_a_name():
    homes = defaultdict(list)
    for module, source in SOURCES.items():
        for name in re.findall(r"(?m)^class ([^\W_]\w*)", source):
            homes[name].append(module)
    assert homes["WordGraph"] == ["asr.lattice.graph"]
    assert not {name: modules for name, modules in homes.items() if len(modules) > 1}


@pytest.mark.parametrize("module", [name for name, text in SOURCES.items() if " >>> " in text])
def test_the_examples_in_docstrings_are_right(module):
    results = doctest.testmod(importlib.import_module(module))
    assert results.attempted and not results.failed
