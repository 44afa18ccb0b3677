import json
import shutil

import numpy as np
import pytest
import soundfile
import soxr

from asr.corpus.layouts import read_corpus
from asr.evaluate.ctm import read_ctm
from asr.evaluate.plain import plain_words
from asr.lattice.folder import read_lattices
from asr.recognize.model import load_model


def texts(folder):
    return {
        line.split()[0]: line.split()[1:] for line in (folder / "text").read_text().splitlines()
    }


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".json")
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture
def wer(run_asr):
    return lambda ref, hyp: json.loads(run_asr("score", ref, hyp, "--json")[1])["wer"]


@pytest.fixture(scope="module")
def clip(demo):
    return soundfile.read(min((demo / "test").rglob("*.opus")), dtype="float32")[0]


def test_a_decode_folder_is_complete_and_the_same_for_any_jobs(
    run_asr, wer, demo_model, demo, tmp_path
):
    for jobs in "123":
        assert (
            run_asr("decode", demo_model, demo / "test", "-o", tmp_path / jobs, "--jobs", jobs)[0]
            == 0
        )
    out = tmp_path / "1"
    assert contents(out) == contents(tmp_path / "2") == contents(tmp_path / "3")
    assert wer(demo / "test", out) < 3
    report = json.loads((out / "report.json").read_text())
    assert (
        report["skipped"] == []
        and report["cpu_seconds"] > 0
        and 100 < report["audio_seconds"] < 120
    )
    assert [each.utterance for each in read_lattices(out)] == list(texts(out))
    words = read_ctm(out / "words.ctm")
    assert [word.word for word in words] == [word for line in texts(out).values() for word in line]
    assert all(word.start >= 0 < word.duration and 0 < word.confidence < 1 for word in words)


@pytest.mark.parametrize(
    "options",
    [
        "--adapt none --decision map --confidence maximum",
        "--adapt mllr --adapt-on threshold --decision consensus --confidence nbest",
        "--adapt fmllr --adapt-on soft --decision posterior --fast",
        "--adapt-on soft --lm-weight 12 --beam 14",
    ],
)
def test_every_kind_of_pass_recognises(run_asr, wer, demo_model, demo, tmp_path, options):
    assert run_asr("decode", demo_model, demo / "test", "-o", tmp_path, *options.split())[0] == 0
    assert wer(demo / "test", tmp_path) < 6


def test_audio_as_people_save_it_gives_the_same_words(run_asr, demo_model, clip, tmp_path):
    zeros, audio = np.zeros(48_000, np.float32), tmp_path / "audio"
    audio.mkdir()
    soundfile.write(audio / "clean.wav", clip, 16_000)
    soundfile.write(audio / "quiet.wav", clip / 32, 16_000, "PCM_24")
    soundfile.write(audio / "padded.flac", np.concatenate([zeros, clip, zeros]), 16_000)
    soundfile.write(audio / "stereo.wav", np.c_[clip, clip], 16_000, "FLOAT")
    soundfile.write(audio / "resampled.wav", soxr.resample(clip, 16_000, 22_050), 22_050)
    soundfile.write(audio / "zeros.wav", zeros, 16_000)
    soundfile.write(audio / "narrow.wav", soxr.resample(clip, 16_000, 8000), 8000)
    soundfile.write(audio / "tiny.wav", clip[:160], 16_000)
    (audio / "empty.wav").touch()

    status, _, messages = run_asr("decode", demo_model, audio, "-o", tmp_path / "out")
    found = texts(tmp_path / "out")
    assert status == 3 and "8000 Hz" in messages
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert [each["id"] for each in report["skipped"]] == ["empty", "narrow", "tiny"]
    assert found.pop("zeros") == []
    assert len(found) == 5 and len(found["clean"]) > 4
    assert all(words == found["clean"] for words in found.values())
    starts = {word.recording: word.start for word in read_ctm(tmp_path / "out" / "words.ctm")}
    assert starts["padded"] == pytest.approx(starts["clean"] + 3, abs=0.03)
    assert starts["resampled"] == pytest.approx(starts["clean"], abs=0.02)


def test_only_our_own_files_are_replaced(run_asr, demo_model, clip, tmp_path):
    out = tmp_path / "out"
    for name in ("first", "second"):
        soundfile.write(tmp_path / f"{name}.wav", clip, 16_000)
        assert run_asr("decode", demo_model, tmp_path / f"{name}.wav", "-o", out)[0] == 0
        (out / "notes.txt").write_text("mine")
    assert [each.utterance for each in read_lattices(out)] == ["second"]

    (tmp_path / "text").write_text("my transcripts")
    status, _, messages = run_asr("decode", demo_model, tmp_path / "first.wav", "-o", tmp_path)
    assert status == 2 and "choose another folder" in messages
    assert (tmp_path / "text").read_text() == "my transcripts"


def test_stored_graphs_are_rescored_and_tuned_on(run_asr, wer, demo_model, demo, tmp_path):
    test, first = demo / "test", tmp_path / "first"
    run_asr("decode", demo_model, test, "-o", first, "--adapt", "none")
    assert run_asr("decode", demo_model, test, "-o", first, "--from-graphs", first)[0] == 2
    assert (
        run_asr("decode", demo_model, test, "-o", tmp_path / "again", "--from-graphs", first)[0]
        == 0
    )
    assert wer(test, tmp_path / "again") <= wer(test, first)
    old, new = (next(read_lattices(tmp_path / name)).graph for name in ("first", "again"))
    assert set(new.words) <= set(old.words) and new.acoustic.sum() != old.acoustic.sum()

    status, out, _ = run_asr(
        "tune", demo_model, test, "--from-graphs", first, "-o", tmp_path / "m", "--json"
    )
    assert status == 0 and json.loads(out)["wer_map"] <= wer(test, first) + 0.01
    assert load_model(tmp_path / "m").decision.weights.lm_weight == json.loads(out)["lm_weight"]


def test_a_word_added_at_run_time_is_recognised(run_asr, demo_model, demo, tmp_path):
    lines = [path.read_text().lower() for path in sorted((demo / "train").rglob("*.txt"))]
    run_asr("decode", demo_model, demo / "test", "-o", tmp_path / "all")
    word = max((w.lower() for line in texts(tmp_path / "all").values() for w in line), key=len)
    (tmp_path / "text.txt").write_text("\n".join(line.replace(word, "") for line in lines))
    run_asr("lm", "train", tmp_path / "text.txt", "-o", tmp_path / "lm.bin")
    phones = load_model(demo_model).lexicon().lookup(word)[0].phones
    (tmp_path / "words").write_text(f"novelty {' '.join(phones)}\n")
    options = "--lm", tmp_path / "lm.bin", "--words", tmp_path / "words"
    assert run_asr("decode", demo_model, demo / "test", "-o", tmp_path / "out", *options)[0] == 0
    assert "novelty" in (tmp_path / "out" / "text").read_text()

    (tmp_path / "words").write_text("novelty N QQ\n")
    status, _, messages = run_asr(
        "decode", demo_model, demo / "test", "-o", tmp_path / "out", *options
    )
    assert status == 2 and "QQ" in messages


def test_adapting_to_a_channel_helps_and_groups_are_identified(
    run_asr, wer, demo_model, demo, tmp_path
):
    from asr.corpus.layouts import read_corpus
    from asr.frontend.augmentation import augment
    from asr.frontend.extraction import read_cepstra
    from asr.frontend.normalisation import estimate_normalisation
    from asr.recognize.adaptation import identify_group

    for part in ("train", "test"):
        for path in sorted((demo / part).rglob("*.opus"))[:: 4 if part == "train" else 1]:
            clean = soundfile.read(path, dtype="float32")[0]
            for channel, effects in ("clean", ""), ("line", "room+telephone"):
                name = tmp_path / part / channel / f"{channel}{path.stem}.wav"
                name.parent.mkdir(parents=True, exist_ok=True)
                soundfile.write(name, augment(clean, 16_000, effects, ""), 16_000, "FLOAT")
                shutil.copy(path.with_suffix(".txt"), name.with_suffix(".txt"))
    (tmp_path / "groups").write_text("clean C\nline L\n")
    grouped, adapted = tmp_path / "grouped", tmp_path / "adapted"
    run_asr("adapt", demo_model, tmp_path / "train", "-o", grouped, "--groups", tmp_path / "groups")
    run_asr("adapt", demo_model, tmp_path / "train" / "line", "-o", adapted)
    rates = []
    for model in demo_model, adapted, grouped:
        run_asr(
            "decode", model, tmp_path / "test" / "line", "-o", tmp_path / "out", "--adapt", "none"
        )
        rates.append(wer(tmp_path / "test" / "line", tmp_path / "out"))
    assert max(rates[1:]) < rates[0] / 2

    acoustics = load_model(grouped).acoustics
    for utterance in read_corpus(tmp_path / "test").utterances[::5]:
        cepstra = read_cepstra(utterance, acoustics.front_end.mfcc)[0]
        normalise = estimate_normalisation(acoustics.front_end.mfcc, [cepstra])
        assert (
            identify_group(acoustics, acoustics.front_end(normalise(cepstra)))
            == utterance.speaker[0]
        )


def test_speech_outside_a_grammar_is_rejected_or_doubted(run_asr, demo_model, demo, tmp_path):
    corpus = demo / "test" / "m7"
    said = {each.id: plain_words(each.text) for each in read_corpus(corpus).utterances}
    inside, outside = sorted(said)[:4], sorted(said)[4:]
    rule = " | ".join(" ".join(said[id_][: None if id_ in inside else 2]) for id_ in said)
    (grammar := tmp_path / "a.gram").write_text(f"#JSGF V1.0; grammar a; public <a> = {rule};")
    command = "decode", demo_model, corpus, "-o", (out := tmp_path / "out"), "--lm", grammar
    assert run_asr(*command)[0] == 0
    assert json.loads((out / "report.json").read_text())["rejected"] == outside
    assert [id_ for id_, words in texts(out).items() if words] == inside
    assert run_asr(*command, "--least-match", 0)[0] == 0
    words = read_ctm(out / "words.ctm")
    assert {word.recording for word in words} > set(inside)
    assert all((word.confidence > 0.5) == (word.recording in inside) for word in words)
