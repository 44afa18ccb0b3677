import hashlib
import json

import pytest

from asr.base.errors import InputError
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
