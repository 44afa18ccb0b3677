"""The settings of a model of the Montreal Forced Aligner, versions 1 to 3.

Where an old model leaves a setting out, it has the value that MFA 3 would align with.
"""

import unicodedata
from typing import Annotated, Any

import msgspec

from asr.base.errors import InputError
from asr.foreign.description import Description, Features, kaldi_mfcc, parse_symbols
from asr.foreign.source import ModelFiles, unsupported

META_FILES = "meta.json", "meta.yaml"
_SUFFIXES = "_B", "_E", "_I", "_S"  # in the order of MFA's numbers
_LANGUAGES = {
    "catalan": "ca", "chinese": "zh", "croatian": "hr", "danish": "da", "dutch": "nl",
    "english": "en", "finnish": "fi", "french": "fr", "german": "de", "greek": "el",
    "italian": "it", "japanese": "ja", "korean": "ko", "lithuanian": "lt", "macedonian": "mk",
    "norwegian": "no", "polish": "pl", "portuguese": "pt", "romanian": "ro", "russian": "ru",
    "slovenian": "sl", "spanish": "es", "swedish": "sv", "thai": "th", "ukrainian": "uk",
}  # fmt: skip


class _FeatureOptions(msgspec.Struct):
    type: str = "mfcc"
    sample_frequency: float = 16000
    frame_shift: float = 10
    frame_length: float = 25
    snip_edges: bool = False
    dither: float = 0
    preemphasis_coefficient: float = 0.97
    num_mel_bins: int = 23
    low_frequency: float = 20
    high_frequency: float = 7800
    num_coefficients: int = 13
    cepstral_lifter: float = 22
    use_energy: bool = False
    raw_energy: bool = True
    energy_floor: float = 0
    uses_cmvn: bool = True
    uses_voiced: bool = False
    use_pitch: bool = False
    pitch: bool = False  # version 1's
    use_voicing: bool = True
    normalize_pitch: bool = True
    min_f0: float = 50
    max_f0: float = 800
    delta_pitch: float = 0.005
    penalty_factor: float = 0.1


class _Training(msgspec.Struct):
    audio_duration: Annotated[float, msgspec.Meta(ge=0, lt=1e12)] = 0
    num_speakers: int = 0
    num_utterances: int = 0


class _Meta(msgspec.Struct):
    version: str | float = "1"
    features: _FeatureOptions | str = "mfcc+deltas"
    phones: list[str | int] = []
    phone_mapping: dict[str, int] | None = None
    optional_silence_phone: str = "sil"
    oov_phone: str = "spn"
    silence_probability: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    language: str | None = None
    training: _Training = msgspec.field(default_factory=_Training)


def describe_mfa(files: ModelFiles, phone_count: int) -> Description:
    """`phone_count` is that of final.mdl, for models that do not list their phones' numbers."""
    name = next(name for name in META_FILES if name in files.names)
    meta, path = _read_meta(files, name), files.path / name
    listed = "".join(f"{phone} {number}\n" for phone, number in (meta.phone_mapping or {}).items())
    phones = parse_symbols(files.text("phones.txt") or listed, files.path / "phones.txt")
    options = meta.features if not isinstance(meta.features, str) else _named(meta.features, files)
    try:
        features = _features(options)
    except InputError as error:
        raise InputError(str(error), path) from None
    training = {
        "hours": round(meta.training.audio_duration / 3600, 3),
        "speakers": meta.training.num_speakers,
        "utterances": meta.training.num_utterances,
    }
    return Description(
        f"MFA {meta.version}"[:60],
        phones or _numbered(meta, phone_count, files),
        meta.optional_silence_phone,
        meta.oov_phone,
        features,
        "lda.mat",
        pause_probability=min(max(meta.silence_probability or 0.5, 0.01), 0.99),
        language=_LANGUAGES.get(meta.language or ""),
        training_data={key: value for key, value in training.items() if value},
    )


def _read_meta(files: ModelFiles, name: str) -> _Meta:
    text = files.text(name)
    try:
        if name.endswith(".json"):
            return msgspec.json.decode(text, type=_Meta, strict=False)
        return msgspec.convert(_parse_yaml(text), _Meta, strict=False)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise InputError(f"cannot be read: {str(error)[:200]}", files.path / name) from None


def _parse_yaml(text: str) -> Any:
    import yaml

    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.SafeLoader)):
            raise ValueError("it has aliases, which can expand without bound")
        return yaml.safe_load(text)
    except (yaml.YAMLError, LookupError, AttributeError) as error:  # the last two from odd tags
        raise ValueError(error) from None


def _named(features: str, files: ModelFiles) -> _FeatureOptions:
    if features != "mfcc+deltas":
        raise unsupported(f"a model with the features {features[:40]}", files.path)
    return _FeatureOptions(snip_edges=True)


def _features(options: _FeatureOptions) -> tuple[Features, ...]:
    has_pitch = options.use_pitch or options.pitch
    for name, is_used in {
        f"the features {options.type[:40]}": options.type != "mfcc",
        "voiced frames only (uses_voiced)": options.uses_voiced,
        "raw_energy off": options.use_energy and not options.raw_energy,
        "normalize_pitch off": has_pitch and not options.normalize_pitch,
    }.items():
        if is_used:
            raise InputError(f"a model with {name} cannot be imported")
    pitch: dict[str, Any] = {
        "pitch": "kaldi",
        "lowest_pitch": options.min_f0,
        "highest_pitch": options.max_f0,
        "pitch_penalty": options.penalty_factor,
        "pitch_resolution": options.delta_pitch,
        "normalise_pitch": False,
    }
    mfcc = kaldi_mfcc(
        options.sample_frequency,
        options.frame_shift,
        options.frame_length,
        preemphasis=options.preemphasis_coefficient,
        filters=options.num_mel_bins,
        low=options.low_frequency,
        high=options.high_frequency,
        cepstra=options.num_coefficients,
        energy=options.use_energy,
        lifter=options.cepstral_lifter,
        normalise="mean" if options.uses_cmvn else "none",
        snip_edges=options.snip_edges,
        dither=options.dither,
        energy_floor=options.energy_floor,
        **(pitch if has_pitch else {}),
    )
    # MFA does not record whether the slope of pitch was used, so the model's sizes must tell.
    voicing, level, slope = range(mfcc.cepstra, mfcc.cepstra + 3)
    known = (voicing, level) if options.use_voicing else (level,)
    extras = [known, (*known, slope), (voicing, level, slope)] if has_pitch else [()]
    return tuple(Features(mfcc, (*range(mfcc.cepstra), *extra)) for extra in extras)


def _numbered(meta: _Meta, count: int, files: ModelFiles) -> dict[str, int]:
    """MFA numbers the silences and then the other phones, each sorted by name."""
    silences = {meta.optional_silence_phone, meta.oov_phone}
    for quiet in sorted(silences), sorted(silences | {"sp"}):
        spoken = sorted(set(map(str, meta.phones)) - set(quiet))
        placed = [phone + suffix for phone in quiet for suffix in ("", *_SUFFIXES)]
        placed += [phone + suffix for phone in spoken for suffix in _SUFFIXES]
        for names in placed, quiet + spoken:
            if len(names) == count:
                return {unicodedata.normalize("NFC", name): n for n, name in enumerate(names, 1)}
    problem = f"its list of phones does not explain the {count} of final.mdl"
    raise InputError(f"has no phones.txt, and {problem}", files.path)
