"""The settings of a Kaldi experiment folder, and of the recipe around it."""

import logging
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from asr.base.errors import InputError
from asr.foreign.description import Description, Features, kaldi_mfcc, parse_symbols
from asr.foreign.source import ModelFiles, as_text, read_small, unsupported
from asr.frontend.mfcc import MfccSettings

log = logging.getLogger(__name__)

_USUAL_OPTIONS = "--use-energy=false"  # the mfcc.conf of nearly all of Kaldi's recipes
_TRANSFORMS = {"final.fmpe": "fMPE", "final.lvtln": "linear VTLN", "raw_trans.1": "raw fMLLR"}
_WINDOWS = "povey", "hamming", "hanning", "blackman", "sine", "rectangular"
_HARMLESS = {
    *("allow-downsample", "allow-upsample", "min-duration", "channel", "verbose", "debug-mel"),
    *("vtln-low", "vtln-high", "max-feature-vectors", "print-args", "output-format"),
}
_FIXED = {  # options that are reproduced only at their defaults
    "remove-dc-offset": True,
    "round-to-power-of-two": True,
    "htk-compat": False,
    "blackman-coeff": 0.42,
    "vtln-warp": 1.0,
    "subtract-mean": False,
    "compress-factor": 0.33333,
    "cepstral-scale": 1.0,
    "soft-min-f0": 10.0,
    "lowpass-cutoff": 1000.0,
    "resample-frequency": 4000.0,
    "nccf-ballast": 7000.0,
    "lowpass-filter-width": 1,
    "upsample-filter-width": 5,
    "reverse": False,
}


class _Options:
    """Kaldi's `--name=value` options. `finish` refuses those that nothing has asked for."""

    def __init__(self, text: str, path: Path) -> None:
        self.path, self._values = path, dict[str, str]()
        for word in " ".join(line.partition("#")[0] for line in text.splitlines()).split():
            if not word.startswith("--"):
                raise InputError(f"{word[:40]!r} is not an option such as --name=value", path)
            name, _, value = word[2:].partition("=")
            self._values[name.lower().replace("_", "-")] = value.strip("\"'")

    def take(self, name: str, default: Any) -> Any:
        """The option's value, of the default's type."""
        if (text := self._values.pop(name, None)) is None:
            return default
        truths = dict.fromkeys(["", "true", "t", "1"], True) | dict.fromkeys(["false", "f", "0"])
        try:
            value = bool(truths[text.lower()]) if type(default) is bool else type(default)(text)
            if isinstance(value, str) or math.isfinite(value):
                return value
        except (KeyError, ValueError, OverflowError):
            pass
        raise InputError(f"--{name} has the unusable value {text[:40]!r}", self.path)

    def require(self, name: str, value: Any) -> None:
        if (found := self.take(name, value)) != value:
            raise unsupported(f"a model made with --{name}={str(found).lower()}", self.path)

    def finish(self) -> None:
        for name, value in _FIXED.items():
            self.require(name, value)
        if unknown := self._values.keys() - _HARMLESS:
            raise unsupported(f"a model made with --{min(unknown)[:40]}", self.path)


def describe_kaldi(files: ModelFiles, conf: Path | None) -> Description:
    """`conf` is mfcc.conf or plp.conf. By default it is looked for in and above the folder."""
    for name in files.names & _TRANSFORMS.keys():
        raise unsupported(f"a model with {_TRANSFORMS[name]}", files.path / name)
    if not (phones := parse_symbols(files.text("phones.txt"), files.path / "phones.txt")):
        raise InputError("lacks phones.txt; copy it from the recipe's data/lang", files.path)
    splice, deltas, cmvn = (
        _Options(files.text(name), files.path / name)
        for name in ("splice_opts", "delta_opts", "cmvn_opts")
    )
    sides = splice.take("left-context", 4), splice.take("right-context", 4)
    reach, _ = deltas.take("delta-window", 2), deltas.take("delta-order", 2)  # the sizes tell that
    means, variances = cmvn.take("norm-means", True), cmvn.take("norm-vars", False)
    for options in splice, deltas, cmvn:
        options.finish()
    normalise = "variance" if variances else "mean" if means else "none"
    silence = _named(phones, "sil", "<sil>", "sp", "pau") or min(phones, key=phones.__getitem__)
    return Description(
        "Kaldi",
        phones,
        silence,
        _named(phones, "spn", "<spn>", "<oov>", "oov", "<unk>", "unk", "nsn") or silence,
        tuple(
            Features(replace(mfcc, normalise=normalise), tuple(range(mfcc.dimensions)))  # type: ignore[arg-type]
            for mfcc in _front_ends(files, conf)
        ),
        "final.mat",
        sides if "splice_opts" in files.names else None,
        reach,
    )


def _named(phones: dict[str, int], *names: str) -> str | None:
    spelled = {phone.lower(): phone for phone in phones}
    return next((spelled[name] for name in names if name in spelled), None)


def _front_ends(files: ModelFiles, conf: Path | None) -> list[MfccSettings]:
    """Without pitch and with it, since recipes keep a pitch.conf whether they use it or not."""
    cepstra = _read(conf) if conf else _find(files, "mfcc.conf", "plp.conf")
    pitch = _first_file(conf.parent / "pitch.conf") if conf else _find(files, "pitch.conf")
    if cepstra is None:
        log.warning(
            "Found no mfcc.conf, so the features are taken to be the usual ones: 16 kHz and %s. "
            "If they were not, name the file with `asr import --conf`",
            _USUAL_OPTIONS,
        )
        return [_cepstra(_Options(_USUAL_OPTIONS, files.path / "mfcc.conf"))]
    log.info("The features are those of %s", cepstra.path)
    mfcc = _cepstra(cepstra)
    try:
        return [mfcc, _with_pitch(mfcc, pitch or _Options("", files.path))]
    except InputError as error:
        log.warning("%s. That matters only if the model uses pitch", error)
        return [mfcc]


def _find(files: ModelFiles, *names: str) -> _Options | None:
    for name in filter(files.names.__contains__, names):
        return _Options(files.text(name), files.path / name)
    above = [] if files.is_archive else [files.path, *files.path.resolve().parents[:3]]
    return _first_file(*(folder / "conf" / name for folder in above for name in names))


def _first_file(*paths: Path) -> _Options | None:
    return next(map(_read, filter(Path.is_file, paths)), None)


def _read(path: Path) -> _Options:
    return _Options(as_text(read_small(path), path), path)


def _cepstra(options: _Options) -> MfccSettings:
    take = options.take
    settings = {
        "rate": take("sample-frequency", 16000.0),
        "step_ms": take("frame-shift", 10.0),
        "window_ms": take("frame-length", 25.0),
        "window_shape": take("window-type", "povey"),
        "preemphasis": take("preemphasis-coefficient", 0.97),
        "filters": take("num-mel-bins", 23),
        "low": take("low-freq", 20.0),
        "high": take("high-freq", 0.0),
        "cepstra": take("num-ceps", 13),
        "energy": take("use-energy", True),
        "lifter": take("cepstral-lifter", 22.0),
        "kind": "plp" if "plp" in options.path.name.lower() else "mfcc",
        "snip_edges": take("snip-edges", True),
        "dither": take("dither", 1.0),
        "energy_floor": take("energy-floor", 0.0),
    }
    if settings["window_shape"] not in _WINDOWS:
        raise unsupported(f"a model with the window {settings['window_shape'][:40]}", options.path)
    if settings["kind"] == "plp":
        options.require("lpc-order", settings["cepstra"] - 1)
    (options.require if settings["energy"] else take)("raw-energy", True)
    options.finish()
    try:
        return kaldi_mfcc(**settings)
    except InputError as error:
        raise InputError(str(error), options.path) from None


def _with_pitch(mfcc: MfccSettings, options: _Options) -> MfccSettings:
    for name in "sample-frequency", "frame-shift", "frame-length", "snip-edges":
        options.take(name, "")  # the frames are those of the cepstra
    mfcc = replace(
        mfcc,
        pitch="kaldi",
        lowest_pitch=options.take("min-f0", 50.0),
        highest_pitch=options.take("max-f0", 400.0),
        pitch_penalty=options.take("penalty-factor", 0.1),
        pitch_resolution=options.take("delta-pitch", 0.005),
    )
    options.finish()
    return mfcc
