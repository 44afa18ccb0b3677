import json

import pytest

from asr.base.errors import InputError
from asr.corpus.textgrid import Interval, Tier
from asr.evaluate.boundaries import score_boundaries
from asr.writers.textgrid import format_textgrid

TRUE = [(0.0, 0.1, "sil"), (0.1, 0.3, "Hello,"), (0.3, 0.6, "big"), (0.8, 1.0, "world")]
FOUND = [(0.07, 0.31, "hello"), (0.31, 0.66, "big"), (0.8, 0.9, "whirled")]


def grid(path, **tiers):
    path.parent.mkdir(parents=True, exist_ok=True)
    listed = [Tier(name, [Interval(*row) for row in rows]) for name, rows in tiers.items()]
    path.write_text(format_textgrid(listed, 1.0))
    return path


def test_errors_by_place(tmp_path):
    files = grid(tmp_path / "a.TextGrid", Word=TRUE), grid(tmp_path / "b.TextGrid", words=FOUND)
    intervals, paired, errors = score_boundaries(*files).tiers["words"]
    assert (intervals, paired) == (3, 2)
    assert errors["all"] == (4, 27.5, 10, {10: 50, 20: 50, 50: 75})
    medians = {place: each.median_signed for place, each in errors.items()}
    assert medians == {"all": 10, "after a pause": -30, "before a pause": 60, "elsewhere": 10}


def test_folders_pair_by_path_or_by_a_unique_name(tmp_path, run_asr):
    late = [(0.12, 0.22, "AH0")]
    for name in ("ann/1", "bob/1", "ann/2", "ann/3"):
        grid(tmp_path / "true" / f"{name}.TextGrid", MAU=[(0.1, 0.2, "ah")], phones=late)
    for name in ("ann/1", "1", "2"):
        grid(tmp_path / "found" / f"{name}.TextGrid", **{"Ann - phones": late})
    options = "--phone-tier", "MAU", "--json"
    status, out, _ = run_asr("score-alignment", tmp_path / "true", tmp_path / "found", *options)
    figures = json.loads(out)
    assert status == 3 and len(figures["skipped"]) == 2 and figures["phones"]["paired"] == 2
    assert figures["phones"]["errors"]["all"]["mean"] == 20


def test_a_reference_without_known_tiers_is_refused(tmp_path):
    files = grid(tmp_path / "a.TextGrid", Mary=TRUE), grid(tmp_path / "b.TextGrid", words=FOUND)
    with pytest.raises(InputError, match="no tier of words or phones"):
        score_boundaries(*files)
    assert score_boundaries(*files, {"words": "Mary"}).tiers["words"].paired == 2
