import logging

import pytest

from asr.base import progress
from asr.base.progress import plain_progress, track


@pytest.fixture
def work(monkeypatch, caplog):
    """Runs a loop of so many items, each of so many seconds, and gives the lines about it."""
    caplog.set_level(logging.INFO, "asr")
    now = [0.0]
    monkeypatch.setattr(progress, "monotonic", lambda: now[0])

    def run(items, seconds):
        for _ in track(range(items), "recognising"):
            now[0] += seconds
        return caplog.messages

    return run


def test_a_program_that_uses_the_api_gets_no_lines(work):
    assert work(100, 60) == []


def test_a_short_job_is_silent_and_a_longer_one_gives_the_time_left(work):
    with plain_progress():
        assert work(9, 1) == []
    with plain_progress():
        assert work(15, 1) == ["recognising: 10 of 15, about 0:00:05 left"]


def test_lines_thin_out_to_one_in_five_minutes(work):
    with plain_progress():
        assert 115 < len(work(36_000, 1)) < 145
