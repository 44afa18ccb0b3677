import hashlib
import json

import pytest
from msgspec.structs import replace

from asr.base.errors import InputError
from asr.evaluate.decoded import read_decoded
from asr.evaluate.origin import (
    DecodeRecord,
    Place,
    RecordedDecision,
    Source,
    read_record,
    read_report,
    write_report,
)

RECORD = DecodeRecord(
    model=Source("/models/é", "abc"),
    settings={"pruning": {"beam": 12.0}},
    decision=RecordedDecision(14, 0.5, 1, "consensus", 0.05),
    utterances={"u": Place("call", "B", 2.5, 4)},
)


def test_a_record_comes_back_beside_the_figures(tmp_path):
    write_report(tmp_path, RECORD, cpu_seconds=1.5)
    assert read_record(tmp_path) == RECORD
    assert read_report(tmp_path)["cpu_seconds"] == 1.5


@pytest.mark.parametrize("content", ['{"format": "asr decode folder", "version": 1}', "[]", "x"])
def test_older_and_foreign_reports_have_no_record(tmp_path, content):
    (tmp_path / "report.json").write_text(content)
    assert read_record(tmp_path) is None


@pytest.mark.parametrize(("change", "cause"), [({"version": 3}, "newer"), ({"origin": {}}, "dam")])
def test_later_and_damaged_reports_are_refused(tmp_path, change, cause):
    write_report(tmp_path, RECORD)
    (tmp_path / "report.json").write_text(json.dumps(read_report(tmp_path) | change))
    with pytest.raises(InputError, match=cause):
        read_record(tmp_path)


def test_a_source_has_its_files_digest(tmp_path):
    (tmp_path / "lm").write_bytes(b"abc")
    assert Source.of_file(tmp_path / "lm").digest == hashlib.sha256(b"abc").hexdigest()


def test_overlapping_segments_each_get_their_own_words(tmp_path):
    places = {"u": Place("r", "A", 0, 2), "v": Place("r", "A", 1, 3)}
    write_report(tmp_path, replace(RECORD, utterances=places))
    (tmp_path / "text").write_text("u more than his\nv than is due\n")
    rows = (
        "0.1 .3 more 1",
        "1.1 .3 than .8",
        "1.1 .3 than .9",
        "1.5 .3 his 1",
        "1.5 .3 is 1",
        "2 .3 due 1",
    )
    (tmp_path / "words.ctm").write_text("".join(f"r A {row}\n" for row in rows))
    _, texts, timed, _ = read_decoded(tmp_path)
    assert all([word.word for word in timed[name]] == texts[name].split() for name in "uv")
    assert len({*timed["u"], *timed["v"]}) == 6
