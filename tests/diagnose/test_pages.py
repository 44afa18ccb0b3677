import json
import shutil

import pytest

from asr.diagnose.table import read_table

HOSTILE = "<img/src=x/onerror=throw(1)>"


@pytest.fixture
def corpus(demo, tmp_path):
    """The demo's test part, with a speaker and words that a page or a spreadsheet might run."""
    folder = shutil.copytree(demo / "test", tmp_path / "corpus")
    (folder / "f4").rename(folder / "=1+1 <b>\"'")
    first, second, *_ = sorted(folder.glob("m7/*.txt"))
    first.write_text(f"<script>throw(1)</script> {HOSTILE} =1+1 {first.read_text()}")
    second.write_text("")
    return folder


def test_the_error_report(run_asr, in_browser, demo_model, decoded, corpus, tmp_path):
    page, csv = tmp_path / "report.html", tmp_path / "words.csv"
    (tmp_path / "own.csv").write_text("speaker,height\nm7,180\n")
    options = "--add", tmp_path / "own.csv", "--exclude", "snr", "--include", "neighbours"
    command = "diagnose", demo_model, decoded, "--ref", corpus, "-o", page, "--csv", csv, "--json"
    status, out, _ = run_asr(*command, *options)
    assert status == 0
    assert (
        json.loads(out)["wer"] == json.loads(run_asr("score", corpus, decoded, "--json")[1])["wer"]
    )
    assert '"\'=1+1"' in csv.read_text("utf-8")
    columns = read_table(csv).columns.keys()
    assert columns >= {"height", "next_right"} and not columns & {"snr", "speaker"}
    seen = in_browser(
        page,
        """const shown = () => $("article:not([hidden]) h3").map((e) => e.textContent);
        const all = shown();
        $("#speakers button").find((e) => e.value.startsWith("=")).click();
        return {
            all, filtered: shown(), said: $(".words b").map((e) => e.textContent),
            pictures: $("img").map((e) => e.naturalWidth), scripts: $("script").length,
            links: $("[src], [href]").map((e) => e.getAttribute("src") || e.getAttribute("href")),
            findings: $(".findings h3").length, clips: $("audio").length,
            overflow: document.body.scrollWidth - innerWidth,
        }""",
    )
    assert {HOSTILE, "<script>throw(1)</script>", "=1+1"} <= set(seen["said"])
    assert seen["scripts"] == 3  # the page's own, and the two of the test
    assert seen["all"][0] == sorted(corpus.glob("m7/*.txt"))[1].stem
    assert len(seen["all"]) == 24 and len(seen["filtered"]) == 8
    assert len(seen["pictures"]) == 4 and all(seen["pictures"])
    assert all(link.startswith(("data:", "#")) for link in seen["links"])
    assert 1 <= seen["findings"] <= 4 and seen["clips"] == 10 and seen["overflow"] <= 0


def test_bad_input(run_asr, demo_model, decoded, corpus, tmp_path):
    page = tmp_path / "report.html"
    command = "diagnose", demo_model, decoded, "--ref", corpus, "-o", page
    status, _, err = run_asr(*command, "--exclude", "colour", "--sample", 1)
    assert status == 2 and "no column is called colour" in err
    broken = sorted(corpus.glob("michael/*.opus"))[0]
    broken.write_bytes(b"")
    status, _, err = run_asr(*command)
    assert status == 3 and f"skipped {broken.stem}" in err
    assert "Left out" in page.read_text("utf-8")


def test_the_training_report(run_asr, in_browser, corpus, tmp_path):
    status, *_ = run_asr(
        "train", corpus, "--lexicon", "cmudict", "--until", "mono", "-o", tmp_path / "m"
    )
    assert status == 3  # one transcript is empty
    seen = in_browser(
        tmp_path / "m.work" / "report.html",
        """return {
            pictures: $("img").map((e) => e.naturalWidth), clips: $("audio").length,
            stage: $("#time td")[0].textContent, suspects: $("article").length,
            finding: $(".findings h3")[0].textContent, scripts: $("script").length,
        }""",
    )
    assert len(seen["pictures"]) == 2 and all(seen.pop("pictures"))
    assert seen.pop("suspects") > 20
    finding = "Utterances were left out"
    assert seen == {"clips": 5, "stage": "mono", "finding": finding, "scripts": 2}


@pytest.mark.parametrize("heard", [str.split, lambda text: [], lambda text: ["ünknown"] * 500])
def test_extreme_hypotheses_under_a_grammar(run_asr, demo_model, demo, tmp_path, heard):
    texts = {path.stem: path.read_text() for path in sorted(demo.glob("test/f4/*.txt"))[:3]}
    (tmp_path / "list.txt").write_text("\n".join(list(texts.values())[1:]))
    (tmp_path / "text").write_text("\n".join(" ".join([k, *heard(v)]) for k, v in texts.items()))
    options = "--ref", demo / "test", "--lm", tmp_path / "list.txt", "--include", "speaker"
    status, out, _ = run_asr(
        "diagnose", demo_model, tmp_path, *options, "-o", tmp_path / "r", "--json"
    )
    assert status == 0
    assert "Utterances that were not decoded" in [f["title"] for f in json.loads(out)["findings"]]
    assert ">nan" not in (tmp_path / "r").read_text("utf-8")


def test_a_decode_without_errors(run_asr, demo_model, demo, tmp_path):
    lines = (f"{path.stem} {path.read_text()}\n" for path in demo.glob("test/*/*.txt"))
    (tmp_path / "text").write_text("".join(lines))
    options = "--ref", demo / "test", "--sample", 1, "-o", tmp_path / "r"
    assert run_asr("diagnose", demo_model, tmp_path, *options)[0] == 0
    assert "Nothing stands out" in (tmp_path / "r").read_text("utf-8")
