import json
import os
import shutil
import subprocess
from html import unescape

import pytest

from asr.base.workers import Workers
from asr.corpus.layouts import read_corpus
from asr.recognize.model import load_model
from asr.recognize.recognizer import Recognizer
from asr.writers.decode_folder import decode_corpus

_OFFLINE = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync"
)


@pytest.fixture(scope="session")
def model(demo_model):
    return load_model(demo_model)


@pytest.fixture(scope="session")
def decoded(model, demo, tmp_path_factory):
    """A decode folder of the demo's test part."""
    folder = tmp_path_factory.mktemp("decoded")
    decode_corpus(Recognizer(model), read_corpus(demo / "test"), folder, Workers(1))
    return folder


@pytest.fixture
def in_browser(tmp_path):
    """Load a page in headless Chromium, and return what the body of a function gives there."""
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is missing")

    def run(page, body):
        watch = """<script>const faults = [];
            const note = (e) => faults.push(e.message || e.blockedURI || e.target.tagName);
            addEventListener("error", note, true);
            addEventListener("securitypolicyviolation", note);</script>"""
        probe = f"""<script>addEventListener("load", () => {{
            const $ = (selector) => [...document.querySelectorAll(selector)];
            const result = (() => {{ {body} }})();
            document.documentElement.textContent = JSON.stringify([faults, result]) }})</script>"""
        copy = tmp_path / "probed.html"
        copy.write_text(
            page.read_text("utf-8").replace("<head>", f"<head>{watch}") + probe, "utf-8"
        )
        flags = [*_OFFLINE.split(), f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
        flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        done = subprocess.run([chromium, *flags, copy.as_uri()], capture_output=True, timeout=120)
        faults, result = json.loads(unescape(done.stdout.decode().split(">")[-2].split("<")[0]))
        assert not faults
        return result

    return run
