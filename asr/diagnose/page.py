"""What report pages share: the templates, and pictures and sound as data inside the page."""

import base64
import io
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import soundfile

from asr.base.errors import InputError
from asr.base.files import write_text
from asr.base.types import StrPath
from asr.corpus.audio import probe, read_audio
from asr.corpus.utterance import Utterance
from asr.evaluate.plots import plotting_into

_CLIP_SECONDS, _CLIP_RATE = 40.0, 16_000


def write_page(path: StrPath, template: str, **content: Any) -> None:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = _number
    write_text(path, environment.get_template(template).render(content))


def picture(draw: Callable[[Any], None], width: float, height: float, panels: int = 1) -> str:
    """A data URL of what `draw` puts on matplotlib axes, or an array of them, sized in inches."""
    file = io.BytesIO()
    # The browser sets the text, since it has fonts for every script.
    with plotting_into(file, "svg", width, height, {"svg.fonttype": "none"}) as figure:
        draw(figure.subplots(1, panels))
    return _data_url("image/svg+xml", file)


def clip(utterance: Utterance) -> str | None:
    """A data URL of the utterance's opening, in the one format that every browser plays."""
    try:
        seconds = min(probe(utterance).duration, _CLIP_SECONDS)
        audio = read_audio(replace(utterance, end=utterance.start + seconds), _CLIP_RATE)
    except InputError:
        return None
    file, peak = io.BytesIO(), max(float(abs(audio.samples).max()), 1e-4)
    soundfile.write(file, audio.samples * (0.8 / peak), audio.rate, format="MP3")
    return _data_url("audio/mpeg", file)


def _data_url(kind: str, file: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def _number(value: float | None, decimals: int = 0) -> str:
    return "–" if value is None or math.isnan(value) else f"{value:,.{decimals}f}"
