import json
import shutil

from asr.base.files import data_path


def test_validate_and_export(run_asr, tmp_path):
    corpus = shutil.copytree(data_path("recipes/demo/corpus/test/f4"), tmp_path / "corpus")
    assert run_asr("validate", corpus)[0] == 0
    (corpus / "f4-00.opus").write_bytes(b"")
    (corpus / "f4-01.txt").write_text("the zorb")

    status, out, _ = run_asr("validate", corpus, "--lexicon", "cmudict", "--json")
    report = json.loads(out)
    assert (status, report["utterances"], report["missing_words"]) == (3, 8, {"zorb": 1})
    assert [problem["id"] for problem in report["problems"]] == ["f4-00"]

    status, _, err = run_asr("export-kaldi", corpus, "-o", tmp_path / "data")
    assert status == 3 and "skipped f4-00" in err
    assert run_asr("validate", tmp_path / "data")[0] == 0
    assert run_asr("export-kaldi", tmp_path / "data", "-o", tmp_path / "data")[0] == 2
