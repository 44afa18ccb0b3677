import bz2
import gzip
import lzma
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.base.files import is_stream, peek, read_lines, read_toml, write_text

TEXT = "one café\n\ntwo\n"
needs_pipes = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")

    def read(content, name="text", encoding="utf-8"):
        (folder / name).write_bytes(content)
        return list(read_lines(folder / name, encoding))

    return read


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", " \t\n"),
        TEXT.rstrip(),
        TEXT + "\x1a",
        TEXT.replace(" ", "\x1b"),
        TEXT.replace(" ", "\x9b"),
        TEXT.replace("one", "\x1b[1;32mone\x1b[0m"),
    ],
)
def test_text_as_editors_save_it(lines, saved):
    assert lines(saved.encode()) == [(1, "one café"), (3, "two")]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le", "utf-16-be"])
def test_another_encoding_must_be_named(lines, encoding):
    with pytest.raises(InputError, match=r"text:1: .*--encoding"):
        lines(TEXT.encode(encoding))
    assert lines(TEXT.encode(encoding), encoding=encoding) == lines(TEXT.encode())


@given(
    st.binary(),
    st.sampled_from(["a", "a.gz", "a.xz", "a.bz2"]),
    st.sampled_from(["utf-8", "utf-16", "utf-32", "cp1252", "shift-jis"]),
)
def test_any_bytes_give_lines_or_a_message(lines, content, name, encoding):
    with suppress(InputError):
        assert all(line and "\x1b" not in line for _, line in lines(content, name, encoding))


@pytest.mark.parametrize(("packer", "name"), [(gzip, "a.gz"), (lzma, "a.xz"), (bz2, "a.bz2")])
def test_a_compression_bomb_is_refused(lines, packer, name):
    megabyte = packer.compress((b"a" * 999 + b"\n") * 1000)
    assert len(lines(megabyte, name)) == 1000
    with pytest.raises(InputError, match="expands"):
        lines(megabyte * 1000, name)


def test_an_endless_line_is_refused(lines):
    with pytest.raises(InputError, match=":2: a line may have"):
        lines(b"a\n" + b"b" * 21_000_000)


@pytest.mark.parametrize("value", ["[" * 10_000, "9" * 10_000], ids=["deep", "long"])
def test_toml_beyond_pythons_limits(tmp_path, value):
    (tmp_path / "a.toml").write_text(f"a = {value}")
    with pytest.raises(InputError, match="not TOML"):
        read_toml(tmp_path / "a.toml")


@needs_pipes
def test_a_pipe_is_written_in_place_and_read_only_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as threads:
        threads.submit(write_text, pipe, TEXT)
        assert len(list(read_lines(pipe))) == 2 and pipe.is_fifo()
    with pytest.raises(InputError, match="is a pipe"):
        peek(pipe, 1)


@needs_pipes
def test_a_link_to_a_pipe_is_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("pipe")
    assert is_stream(tmp_path / "link") and not is_stream(tmp_path / "new")


def test_a_message_cannot_command_the_terminal():
    assert str(InputError("bad \x9b", "a\x1b[2J", 1)) == r"a\x1b[2J:1: bad \x9b"
