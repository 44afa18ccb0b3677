"""Cut words out of read speech, score each against a vocabulary, and fit Rosenberg's model."""

import argparse
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.base.types import Floats
from asr.base.workers import Workers
from asr.cli.options import show_table
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Skipped
from asr.diagnose.distances import Distances, read_distances
from asr.diagnose.isolated import WordList, closest_pairs
from asr.diagnose.realign import SentenceAligner
from asr.diagnose.vocabulary import draw_size_model, model_sizes
from asr.evaluate.plain import plain_words
from asr.evaluate.plots import plotting
from asr.frontend.extraction import read_cepstra
from asr.lexicon.lexicon import Lexicon
from asr.recognize.model import Model, load_model
from asr.recognize.settings import Adaptation
from asr.search.vocabulary import transcript_vocabulary
from asr.speech.groups import SpeakerGroup, by_speaker

TOKENS = 2  # of each word, at most
FIT_UP_TO = 200
PAIRS = 100

Token = tuple[Decodable, Floats]


def choose_words(counts: Counter[str], lexicon: Lexicon, size: int) -> list[str]:
    """The commonest listed words. No recogniser tells homophones apart, so only one stays."""
    words, taken = [], set[tuple[str, ...]]()
    for word, _ in counts.most_common():
        sounds = {variant.phones for variant in lexicon.lookup(word)}
        if sounds and taken.isdisjoint(sounds):
            words.append(word)
            taken |= sounds
    return words[:size]


def cut_words(model: Model, group: SpeakerGroup) -> list[tuple[str, Token]]:
    """One speaker's words. The features are adapted on the transcripts, as if by enrolment."""
    acoustics, spoken = model.acoustics, [source.utterance for source in group.sources]
    sentences = [plain_words(each.text or "") for each in spoken]
    said = (word for words in sentences for word in words)
    vocabulary = transcript_vocabulary(said, model.lexicon(), acoustics.model.phones)
    cepstra = [read_cepstra(each, acoustics.front_end.mfcc)[0] for each in spoken]
    aligner = SentenceAligner(model, vocabulary, cepstra, Adaptation(method="fmllr"))
    aligner.adapt(sentences)
    return [
        (word, (aligner.speaker.search_model, aligner.features(number)[start:end]))
        for number, path in enumerate(aligner.paths(sentences))
        if path
        for word, start, end in zip(
            sentences[number], path.words.start, path.words.end, strict=True
        )
    ]


def measure(model: Model, corpus: Path, size: int, workers: Workers) -> Distances:
    """The distances from tokens of the corpus's `size` commonest words to each of those words."""
    utterances, tokens = read_corpus(corpus).utterances, defaultdict(list)
    for cut in by_speaker(
        partial(cut_words, model), utterances, model.for_rate, workers, "cutting"
    ):
        if not isinstance(cut, Skipped):
            tokens[cut[0]].append(cut[1])
    counts = Counter({word: len(listed) for word, listed in tokens.items()})
    words = WordList(model, choose_words(counts, model.lexicon(), size))
    random = np.random.default_rng(0)
    chosen = [
        (number, tokens[word][pick])
        for number, word in enumerate(words.names)
        for pick in random.permutation(counts[word])[:TOKENS]
    ]
    rows = list(workers.map(lambda each: words.distances(*each[1]), chosen))
    return Distances(np.array(rows), words.names, np.array([number for number, _ in chosen]))


def show_fits(parts: dict[str, Distances], picture: Path) -> None:
    fits, predictions = [], []
    with plotting(picture, 15, 4.5) as figure:
        for axes, (name, part) in zip(figure.subplots(1, 3), parts.items(), strict=True):
            whole, small = model_sizes(part), model_sizes(part, fit_up_to=FIT_UP_TO)
            errors = dict(zip(whole.measured.sizes.tolist(), whole.measured.standard, strict=True))
            size = len(part.words)
            measured = (errors.get(each) for each in (10, 100, size))
            rs = (fit.r and f"{fit.r:.4f}" for fit in whole.fits)
            fits.append([name, size, len(part.spoken), *measured, *rs])
            guesses = (_against(guess, errors[size]) for (guess,) in small.predict([size]))
            predictions.append([name, errors[size], *guesses])
            draw_size_model(axes, small)
            axes.set_title(name)
    names = [fit.name for fit in whole.fits]
    print("Standard error by vocabulary size, and r of each fit to all sizes")
    show_table(["", "words", "tokens", "at 10", "at 100", "at all", *names], fits)
    print(f"\nError at the full vocabulary, predicted from sizes up to {FIT_UP_TO}")
    show_table(["", "measured", *names], predictions)


def _against(guess: float, measured: float) -> str:
    return f"{guess:.1f}" + (f" ({guess / measured - 1:+.0%})" if measured else "")


def show_pair_check(model: Model, distances: Distances, workers: Workers) -> None:
    """Whether the pairs that `asr confusable` names are those that real tokens confuse."""
    column = {word: number for number, word in enumerate(distances.words)}
    named = np.zeros((len(column), len(column)), bool)
    for first, second, _ in closest_pairs(model, WordList(model, distances.words), PAIRS, workers):
        named[column[first], column[second]] = named[column[second], column[first]] = True
    beaten = distances.values < distances.own[:, None]
    print(
        f"\nThe rival beats a real token in {beaten[named[distances.spoken]].mean():.1%} of trials"
        f" for the {PAIRS} pairs predicted closest, and in {beaten.mean():.2%} for all pairs."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="one with CMUdict's phones")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--words", type=int, default=1109, help="the paper's size by default")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    model, workers = load_model(options.model), Workers(options.jobs)
    matrix = options.work / f"distances-{options.words}.csv"
    if not matrix.exists():
        measure(model, options.corpus, options.words, workers).write_csv(matrix)
    distances = read_distances([matrix])
    syllables = {
        word: sum(phone[0] in "AEIOU" for phone in model.lexicon().lookup(word)[0].phones)
        for word in distances.words
    }
    parts = {
        "all words": distances,
        "monosyllables": distances.subset([word for word in syllables if syllables[word] == 1]),
        "polysyllables": distances.subset([word for word in syllables if syllables[word] > 1]),
    }
    show_fits(parts, options.work / "sizes.png")
    show_pair_check(model, distances, workers)


if __name__ == "__main__":
    main()
