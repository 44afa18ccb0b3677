import numpy as np
import pympi
import pytest
import soundfile

import asr
from asr.base.errors import InputError
from asr.corpus.elan import read_elan


def said(folder):
    soundfile.write(folder / "talk.wav", np.zeros(80_000), 16_000)
    return [(u.speaker, u.start, u.end, u.text) for u in asr.read_corpus(folder).utterances]


def test_speech_tiers_become_speakers_who_may_overlap(tmp_path):
    eaf = pympi.Eaf()
    eaf.add_linguistic_type("below", "Symbolic_Association", timealignable=False)
    for tier, person, start, text in [
        ("A", "Anna", 500, "so <b> & on"),
        ("Ben", None, 1000, "yes"),
        ("comments", "Anna", 0, "door slams"),
        ("ref@C", "Cem", 2000, "story.001"),
    ]:
        eaf.add_tier(tier, part=person)
        eaf.add_annotation(tier, start, start + 1500, text)
    for tier, parent, text in [
        ("free", "A", "usw"),
        ("ft@C", "ref@C", "x"),
        ("tx@C", "ref@C", "hi"),
    ]:
        eaf.add_tier(tier, "below", parent)
        eaf.add_ref_annotation(tier, parent, 2000, text)
    eaf.to_file(str(tmp_path / "talk.eaf"))
    assert said(tmp_path) == [
        ("Anna", 0.5, 2, "so <b> & on"),
        ("Ben", 1, 2.5, "yes"),
        ("Cem", 2, 3.5, "hi"),
    ]


@pytest.mark.parametrize("content", ["", "plain words", "<html/>"])
def test_another_file_is_refused(tmp_path, content):
    (path := tmp_path / "talk.eaf").write_text(content)
    with pytest.raises(InputError, match="ELAN"):
        read_elan(path)


@pytest.mark.parametrize("name", ["talk.srt", "talk.txt", "talk.en-US.vtt"])
def test_subtitles_beside_a_recording_are_its_text(tmp_path, name):
    (tmp_path / name).write_text("1\n00:00:01,000 --> 00:00:02,000\nANNA: <i>good</i> day\n")
    assert said(tmp_path) == [("talk", 0, None, "good day")]
