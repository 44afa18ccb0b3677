"""The one scale of samples, and the limits on their rate and channels."""

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Float32s, Floats, Ints, StrPath

MIN_RATE, MAX_RATE = 2_000, 768_000
MAX_CHANNELS = 64
BLOCK_SAMPLES = 1 << 20  # read at once, so that no header decides an allocation


def check_format(rate: int, channels: int, place: StrPath | None) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"has the unusable sample rate {rate} Hz", place)
    if channels > MAX_CHANNELS:
        raise InputError(f"has more than {MAX_CHANNELS} channels", place)


def check_channel(channel: int, channels: int, place: StrPath | None) -> None:
    if not 0 <= channel < channels:
        count = "only one channel" if channels == 1 else f"{channels} channels"
        raise InputError(f"has {count}, so no channel {channel + 1}, counting from 1", place)


def unit_scale(array: Floats | Ints) -> Float32s:
    """Float32 from -1 to 1. Integers fill their type; unsigned ones rest at its middle."""
    if array.dtype.kind == "f":
        return array.astype(np.float32, copy=False)
    return (array / 2 ** (8 * array.itemsize - 1) - (array.dtype.kind == "u")).astype(np.float32)


def finite(samples: Floats, place: StrPath | None) -> Floats:
    if not np.isfinite(samples).all():
        raise InputError("some samples are not finite numbers", place)
    return samples
