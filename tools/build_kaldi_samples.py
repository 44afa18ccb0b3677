"""Makes tests/samples/kaldi with Kaldi itself, so that the tests need no Kaldi.

    KALDI_PREFIX=... python -m tools.build_kaldi_samples

Two tiny triphone models are trained on the synthetic demo corpus. Beside each lie Kaldi's own
features, log likelihoods and alignment for one utterance.

- `sat`: binary; LDA and fMLLR; word positions and stress, which its tree asks about.
- `skips`: text, in a zip; PLP, pitch and derivatives; MFA's HMMs, in which two of the three states
  have no self-loop; and tied states that several phones share.
"""

import math
import shutil
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import numpy as np
import soundfile

from asr.corpus.audio import read_audio
from asr.corpus.layouts import read_corpus
from asr.lexicon.files import load_lexicon
from asr.lexicon.phones import unstressed
from tools.kaldi_peer import run_kaldi

ROOT = Path(__file__).resolve().parents[1]
CORPUS, SAMPLES = ROOT / "recipes/demo/corpus", ROOT / "tests/samples/kaldi"
EXAMPLE = "m1-00"

_SILENCE = [*(dict.fromkeys(range(n, n + 4), 0.25) for n in (0, 1, 1, 1)), {4: 0.75, 5: 0.25}]
_CHAIN = [{n: 0.75, n + 1: 0.25} for n in range(3)]
_SKIPS = [dict.fromkeys((1, 2, 3), 1 / 3), {1: 0.5, 2: 0.5}, {3: 1.0}]
_GRAPHS = "compile-train-graphs tree final.mdl L.fst ark:text ark:graphs"
_ALIGN = "gmm-align-compiled --self-loop-scale=0.1 --acoustic-scale=0.1 --beam=40 --retry-beam=200"
_REALIGN = f"{_ALIGN} final.mdl ark:graphs ark:feats ark:ali"
_SPEECH = "ali-to-post ark:ali ark:- | weight-silence-post 0 $(cat quiet) final.mdl ark:- ark:-"
_SPLICE = "splice-feats --left-context=3 --right-context=2 ark:cmn ark:-"


def write(path: Path, rows: Iterable[Iterable[object]]) -> None:
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))


def write_corpus(work: Path, words: list[str]) -> None:
    utterances, speakers = sorted(read_corpus(CORPUS / "train").utterances, key=lambda u: u.id), {}
    for each in utterances:
        soundfile.write(work / f"{each.id}.wav", read_audio(each, 16000).samples.clip(-1, 1), 16000)
        speakers.setdefault(each.speaker, []).append(each.id)
    write(work / "wav.scp", ((u.id, f"{u.id}.wav") for u in utterances))
    write(work / "utt2spk", ((u.id, u.speaker) for u in utterances))
    write(work / "spk2utt", ([name, *ids] for name, ids in speakers.items()))
    write(
        work / "text", ([u.id, *(words.index(w) + 1 for w in u.text.split())] for u in utterances)
    )


def write_language(work: Path, lexicon: dict[str, tuple[str, ...]], positional: bool) -> None:
    """The phones, their HMMs, the tree's roots and questions, and the lexicon as an FST."""
    suffixes = ("_B", "_E", "_I", "_S") if positional else ("",)
    quiet = [name + end for name in ("SIL", "SPN") for end in dict.fromkeys(("", *suffixes))]
    spoken = [p + end for p in sorted(set().union(*lexicon.values())) for end in suffixes]
    number = {name: n for n, name in enumerate(["<eps>", *quiet, *spoken])}
    write(work / "phones.txt", number.items())
    write(work / "quiet", [[":".join(str(number[name]) for name in quiet)]])
    sets, roots, questions = defaultdict(list), defaultdict(list), defaultdict(list)
    for name in quiet + spoken:
        phone, _, position = name.partition("_")
        base = unstressed(phone)
        sets[base].append(number[name])
        roots[base if positional or name in quiet else base[0]].append(number[name])
        questions[position].append(number[name])
        questions[phone.removeprefix(base) + "stress"].append(number[name])
    write(work / "sets", sets.values())
    write(work / "roots", (["shared split", *each] for each in roots.values()))
    write(work / "asked", questions.values())
    rows: list[list[object]] = [["<Topology>"]]
    for names, states in (quiet, _SILENCE), (spoken, _CHAIN if positional else _SKIPS):
        rows.append(["<TopologyEntry> <ForPhones>", *map(number.get, names), "</ForPhones>"])
        for n, arcs in enumerate(states):
            moves = (f"<Transition> {to} {p}" for to, p in arcs.items())
            rows.append(["<State>", n, "<PdfClass>", n, *moves, "</State>"])
        rows.append(["<State>", len(states), "</State> </TopologyEntry>"])
    write(work / "topo", [*rows, ["</Topology>"]])
    half, nodes = math.log(2), count(3)
    arcs = [(0, 1, 0, 0, half), (0, 2, 0, 0, half), (2, 1, number["SIL"], 0, 0)]
    for word, phones in enumerate(lexicon.values(), 1):
        ends = ["_S"] if len(phones) == 1 else ["_B", *["_I"] * (len(phones) - 2), "_E"]
        labels = [number[p + end * positional] for p, end in zip(phones, ends, strict=True)]
        source = 1
        for label in labels[:-1]:
            arcs.append((source, target := next(nodes), label, word * (source == 1), 0))
            source = target
        arcs += [(source, target, labels[-1], word * (source == 1), half) for target in (1, 2)]
    write(work / "L.txt", [*arcs, [1]])
    run_kaldi(work, "fstcompile L.txt | fstarcsort --sort_type=olabel - L.fst")


def passes(number: int, gaussians: int) -> list[str]:
    update = "gmm-acc-stats-ali final.mdl ark:feats ark:ali - | gmm-est --write-occs=final.occs"
    return [f"{update} --mix-up={gaussians} final.mdl - final.mdl", _REALIGN] * number


def monophones(size: int) -> list[str]:
    return [
        "compute-cmvn-stats --spk2utt=ark:spk2utt ark:raw ark:means",
        "apply-cmvn $(cat cmvn_opts) --utt2spk=ark:utt2spk ark:means ark:raw ark:cmn",
        "add-deltas --delta-order=1 ark:cmn ark:feats",
        f"gmm-init-mono --shared-phones=sets --train-feats=ark:feats topo {size} final.mdl tree",
        _GRAPHS,
        "align-equal-compiled ark:graphs ark:feats ark:ali",
        *passes(12, 200),
    ]


def triphones(leaves: int) -> list[str]:
    return [
        "acc-tree-stats --ci-phones=$(cat quiet) final.mdl ark:feats ark:ali stats",
        "cluster-phones stats sets - | cat - asked | compile-questions topo - questions",
        f"build-tree --max-leaves={leaves} --thresh=50 stats roots questions topo tree",
        "mv final.mdl old.mdl; gmm-init-model tree stats topo final.mdl",
        "convert-ali old.mdl final.mdl tree ark:ali ark:new; mv new ali",
        _GRAPHS,
        *passes(4, leaves),
    ]


def example(model: str) -> list[str]:
    """Kaldi's results for the features of one utterance."""
    return [
        f"echo {EXAMPLE} | subset-feats --include=- ark:feats ark:features.ark",
        f"gmm-compute-likes {model} ark:features.ark ark,scp:likes,likes.scp",
        "sed 's/$/[100:119]/' likes.scp | copy-feats scp:- ark:likelihoods.ark",
        f"{_ALIGN} {model} ark:graphs ark:features.ark ark:one",
        f"ali-to-pdf {model} ark:one ark:states.ark",
    ]


def build_sat(work: Path) -> None:
    write(work / "mfcc.conf", [["--use-energy=false  # as most recipes have it"], ["--dither=0"]])
    write(work / "splice_opts", [["--left-context=3", "--right-context=2"]])
    write(work / "cmvn_opts", [])
    run_kaldi(
        work,
        "compute-mfcc-feats --config=mfcc.conf scp:wav.scp ark:raw",
        *monophones(26),
        f"{_SPEECH} | acc-lda final.mdl 'ark:{_SPLICE} |' ark:- lda",
        "est-lda --dim=20 final.mat lda",
        f"{_SPLICE} | transform-feats final.mat ark:- ark:plain; cp plain feats",
        *triphones(150),
        f"{_SPEECH} | gmm-est-fmllr --spk2utt=ark:spk2utt final.mdl ark:plain ark,s,cs:- ark:fmllr",
        "transform-feats --utt2spk=ark:utt2spk ark:fmllr ark:plain ark:feats",
        *triphones(300),
        "ali-to-post ark:ali ark:- | gmm-acc-stats-twofeats final.mdl ark:feats ark:plain ark:- - |"
        " gmm-est --remove-low-count-gaussians=false final.mdl - final.alimdl",
        "cp plain feats",
        *example("final.alimdl"),
    )
    names = "final.mdl final.alimdl final.mat final.occs tree phones.txt splice_opts mfcc.conf"
    for name in names.split():
        shutil.copyfile(work / name, SAMPLES / "sat" / name)


def build_skips(work: Path) -> None:
    write(work / "plp.conf", [["--dither=0"], ["--snip-edges=false"], ["--high-freq=-400"]])
    write(work / "pitch.conf", [["--max-f0=500"], ["--snip-edges=false"]])
    write(work / "cmvn_opts", [["--norm-vars=true"]])
    run_kaldi(
        work,
        "compute-kaldi-pitch-feats --config=pitch.conf scp:wav.scp ark:- |"
        " process-kaldi-pitch-feats --delta-pitch-noise-stddev=0 ark:- ark:pitch",
        "compute-plp-feats --config=plp.conf scp:wav.scp ark:- |"
        " paste-feats --length-tolerance=2 ark:- ark:pitch ark:raw",
        *monophones(32),
        *triphones(120),
        "gmm-copy --binary=false final.mdl final.mdl; copy-tree --binary=false tree tree",
        *example("final.mdl"),
    )
    with zipfile.ZipFile(SAMPLES / "skips" / "model.zip", "w") as archive:
        for name in "final.mdl", "tree", "phones.txt", "plp.conf", "pitch.conf", "cmvn_opts":
            archive.writestr(
                zipfile.ZipInfo(name), (work / name).read_bytes(), zipfile.ZIP_DEFLATED
            )


def build_archives() -> None:
    rows = np.sin(np.arange(60.0).reshape(20, 3)) * [1, 10, 100]
    text = "\n".join(" ".join(map(str, row)) for row in rows)
    commands = [
        f"printf 'a [\\n{text} ]\\nb [ 1 2 3 ]\\n' | copy-feats ark:- ark,scp:plain.ark,plain.scp",
        "printf 'a 3 1 -4\\nb \\nc 5\\n' | copy-int-vector ark:- ark:integers.ark",
        "copy-int-vector ark:integers.ark ark,t:integers-text.ark",
    ]
    for method, kind in (2, "CM"), (3, "CM2"), (5, "CM3"):
        commands += (
            f"copy-feats --compress --compression-method={method} ark:plain.ark ark:{kind}.ark",
            f"copy-feats ark:{kind}.ark ark,t:{kind}-text.ark",
        )
    run_kaldi(SAMPLES / "archives", *commands)


def main() -> None:
    for name in "archives", "sat", "skips":
        (SAMPLES / name).mkdir(parents=True, exist_ok=True)
    build_archives()
    words = sorted({word for each in read_corpus(CORPUS).utterances for word in each.text.split()})
    lexicon = {word: v[0].phones for word, v in load_lexicon("cmudict").pronounce(words).items()}
    write(SAMPLES / "lexicon.txt", ([word, *phones] for word, phones in lexicon.items()))
    for name, build in ("sat", build_sat), ("skips", build_skips):
        with tempfile.TemporaryDirectory() as folder:
            write_corpus(work := Path(folder), words)
            write_language(work, lexicon, positional=name == "sat")
            build(work)
            for result in "features.ark", "likelihoods.ark", "states.ark":
                shutil.copyfile(work / result, SAMPLES / name / result)


if __name__ == "__main__":
    main()
