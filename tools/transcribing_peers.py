"""Other recognisers that come with a model, each with its default settings on one thread.

They need the packages `pocketsphinx`, and `transformers` with `torch`.
"""

import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from asr.base.files import write_text
from asr.base.types import Floats
from asr.corpus.audio import read_audio
from asr.corpus.utterance import Utterance
from asr.text.normalize import Normalizer
from tools.measuring import RATE

Recognise = Callable[[Floats], str]


def pocketsphinx() -> Recognise:
    """Each utterance is given whole, as suits it best."""
    from pocketsphinx import Decoder

    decoder = Decoder(samprate=RATE, loglevel="ERROR")

    def recognise(samples: Floats) -> str:
        decoder.start_utt()
        decoder.process_raw(np.rint(samples * 32767).astype("<i2").tobytes(), full_utt=True)
        decoder.end_utt()
        return found.hypstr if (found := decoder.hyp()) else ""

    return recognise


def whisper_tiny() -> Recognise:
    """It is told the language. Its numbers and abbreviations are then spelled out."""
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    torch.set_num_threads(1)
    name, normalizer = "openai/whisper-tiny", Normalizer("en")
    processor = WhisperProcessor.from_pretrained(name)
    model = WhisperForConditionalGeneration.from_pretrained(name)

    def recognise(samples: Floats) -> str:
        words = []
        for part in np.array_split(samples, -(-len(samples) // (30 * RATE))):
            heard = processor(part, sampling_rate=RATE, return_tensors="pt").input_features
            tokens = model.generate(heard, language="en", task="transcribe")
            (text,) = processor.batch_decode(tokens, skip_special_tokens=True)
            words += [token.word for each in normalizer.sentences(text) for token in each]
        return " ".join(words)

    return recognise


PEERS = {"PocketSphinx": pocketsphinx, "Whisper-tiny": whisper_tiny}


def run_peer(
    name: str, utterances: Sequence[Utterance], work: Path
) -> tuple[dict[str, str], float]:
    """The words by utterance, and the CPU time without loading. Both are kept in `work`."""
    path = work / f"{name}.json"
    kept = json.loads(path.read_text()) if path.exists() else {}
    if todo := [each for each in utterances if each.id not in kept]:
        recognise = PEERS[name]()
        for each in todo:
            samples, started = read_audio(each, RATE).samples.clip(-1, 1), time.process_time()
            kept[each.id] = recognise(samples), time.process_time() - started
            write_text(path, json.dumps(kept))
    return {u.id: kept[u.id][0] for u in utterances}, sum(kept[u.id][1] for u in utterances)
