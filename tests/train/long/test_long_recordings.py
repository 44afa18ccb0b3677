"""On synthetic sentences that are joined into long recordings, so that their times are known."""

import json

import numpy as np
import pytest
import soundfile

import asr
from asr.base.workers import Workers
from asr.train.corpora import transcribed_examples
from asr.train.long.first_models import FirstModels
from asr.train.preparation import prepare_examples


def join(utterances, path):
    """Writes the audio, and returns each sentence's (start, end, text)."""
    parts = [np.pad(asr.read_audio(each, 16000).samples, (0, 4000)) for each in utterances]
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.concatenate(parts).clip(-1, 1), 16000)
    times = np.cumsum([0, *map(len, parts)]) / 16000
    return [(*times[n : n + 2], each.text) for n, each in enumerate(utterances)]


def share_in_place(examples, sentences):
    """Of the clips' words, those that a sentence at that time has."""
    found = []
    for part, words, _ in examples:
        near = " ".join(text for a, b, text in sentences if a < part.end and b > part.start)
        found += [word.lower() in near.lower() for word in words]
    return np.mean(found)


@pytest.fixture(scope="module")
def train(demo):
    return asr.read_corpus(demo / "train").utterances


@pytest.fixture(scope="module")
def interview(train, tmp_path_factory):
    """Subtitles that are a minute late, lack one sentence, and have one that nobody said."""
    folder = tmp_path_factory.mktemp("interview")
    spoken = [each for pair in zip(*(own(train, s) for s in ("f1", "m1"))) for each in pair]  # noqa: B905
    sentences = join(spoken, folder / "talk.wav")
    cues = [f"{'BEN' if n % 2 else 'ANNA'}: {text}" for n, (_, _, text) in enumerate(sentences)]
    cues[10] = "ANNA: purple elephants juggle enormous watermelons underneath the volcano"
    stamps = (f"00:{int(a + 60) // 60:02}:{int(a) % 60:02},000" for a, _, _ in sentences)
    blocks = (
        f"{n}\n{at} --> {at[:-3]}900\n{cue}\n\n"
        for n, (at, cue) in enumerate(zip(stamps, cues, strict=True), 1)
    )
    (folder / "talk.srt").write_text("".join(blocks))
    assert sentences[-1][1] > 60
    return folder, sentences


def own(utterances, speaker):
    return [each for each in utterances if each.speaker == speaker]


def test_one_recording_is_cut_with_no_model_and_no_dictionary(train, tmp_path, monkeypatch):
    sentences = join(train[:150], tmp_path / "in" / "book.wav")
    texts = [text for _, _, text in sentences]
    (tmp_path / "in" / "book.txt").write_text(" ".join(texts[3:70] + texts[74:]))
    corpus, work = asr.read_corpus(tmp_path / "in"), tmp_path / "work"
    examples, _ = transcribed_examples(corpus, lexicon := asr.load_lexicon("graphemes"))
    lexicon = lexicon.extended(lexicon.pronounce(examples[0].words))
    first = FirstModels(lexicon, None, asr.load_recipe(), work, Workers(1))
    cut = prepare_examples(examples, first, work, Workers(1))
    figures = cut.cuts.figures()
    assert figures["words_kept"] > 0.85 * figures["words"]
    assert share_in_place(cut.examples, sentences) > 0.98
    lacking = sum(sentences[71][:2]) / 2
    assert not any(e.utterance.start < lacking < e.utterance.end for e in cut.examples)

    monkeypatch.setattr(FirstModels, "_model", lambda *_: pytest.fail("it was not cached"))
    assert prepare_examples(examples, first, work, Workers(1)).examples == cut.examples


def test_a_text_of_something_else_is_refused(train, tmp_path, run_asr):
    join(train[:30], tmp_path / "in" / "book.wav")
    (tmp_path / "in" / "book.txt").write_text(" ".join(each.text for each in train[-30:]))
    given = "--lexicon", "graphemes", "--until", "mono", "-o", tmp_path / "model"
    status, _, messages = run_asr("train", tmp_path / "in", *given)
    assert status == 2
    assert "could not be matched" in messages


def test_too_little_speech_for_a_flat_start_is_refused(train, tmp_path):
    sentences = join(train[:16], tmp_path / "in" / "book.wav")
    (tmp_path / "in" / "book.txt").write_text(" ".join(text for _, _, text in sentences))
    with pytest.raises(asr.InputError, match="two minutes"):
        asr.train_model(asr.read_corpus(tmp_path / "in"), asr.load_lexicon("graphemes"), tmp_path)


def test_short_and_long_utterances_train_together(demo, interview, tmp_path, run_asr, caplog):
    corpora = demo / "train" / "m2", demo / "train" / "f2", interview[0]
    given = "--lexicon", "graphemes", "--until", "mono", "-o", tmp_path / "model"
    status, _, _ = run_asr("train", *corpora, *given)
    report = json.loads((tmp_path / "model.work" / "long" / "report.json").read_text())
    assert (status, report["recordings"]) == (0, 1)
    assert f"into {report['clips']} clips" in caplog.text
    assert report["words_kept"] > 0.7 * report["words"]
    short = sum(len(asr.read_corpus(each).utterances) for each in corpora[:2])
    assert asr.load_model(tmp_path / "model").training_data["utterances"] == short + report["clips"]


def test_the_cut_corpus_reads_back(demo_model, interview, tmp_path, run_asr):
    folder, sentences = interview
    status, shown, _ = run_asr("cut", folder, "--model", demo_model, "-o", tmp_path, "--json")
    clips = asr.read_corpus(tmp_path)
    rows = [line.split("\t") for line in (tmp_path / "clips.tsv").read_text().splitlines()[1:]]
    assert (status, len(clips.utterances), clips.skipped) == (0, json.loads(shown)["clips"], ())
    assert len(rows) >= len(sentences) - 4
    for clip, (*_, start, end) in zip(clips.utterances, rows, strict=True):
        middle = (float(start) + float(end)) / 2
        number = next(n for n, (_, until, _) in enumerate(sentences) if middle < until)
        assert clip.text in sentences[number][2]
        assert clip.speaker == ("talk-BEN" if number % 2 else "talk-ANNA")
        assert asr.read_audio(clip).duration == pytest.approx(float(end) - float(start), abs=0.01)
    left_out = json.loads((tmp_path / "report.json").read_text())["left_out"]
    assert any("enormous watermelons" in each["text"] for each in left_out)

    (tmp_path / "clips.tsv").write_text("my corrections")
    assert run_asr("cut", folder, "--model", demo_model, "-o", tmp_path)[0] == 2
    assert (tmp_path / "clips.tsv").read_text() == "my corrections"


def test_adapting_takes_a_long_recording(demo_model, interview):
    corpus = asr.read_corpus(interview[0])
    model, skipped = asr.adapt_model(asr.load_model(demo_model), corpus, {"talk": "studio"})
    data = model.training_data["adaptation"]
    assert (skipped, data["speakers"], [*model.acoustics.groups]) == ([], 2, ["studio"])
    assert data["utterances"] >= len(interview[1]) - 4


def test_short_utterances_are_untouched(train, tmp_path):
    lexicon = asr.load_lexicon("graphemes")
    examples, _ = transcribed_examples(asr.Corpus(train), lexicon)
    first = FirstModels(lexicon, None, asr.load_recipe(), tmp_path, Workers(1))
    assert prepare_examples(examples, first, tmp_path, Workers(1)) == (examples, [], None)
    assert [each.name for each in tmp_path.iterdir()] == ["durations"]


@pytest.mark.parametrize("longest", [0, float("nan"), "15"])
def test_the_longest_clip_is_checked(train, tmp_path, longest):
    with pytest.raises(asr.InputError, match="longest"):
        asr.cut_corpus(asr.Corpus(train), tmp_path, longest=longest)
