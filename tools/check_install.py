"""Install into clean environments, and use the product there, outside the checkout.

python -m tools.check_install OLDEST_PYTHON NEWEST_PYTHON [--only N...] [--keep FOLDER]

It needs only Python and git. The git URL holds the last commit; the wheel, the files as they are.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
CLIP = "recipes/demo/corpus/test/m7/m7-00"
INPUTS = {"prose.txt": "It costs $5.", "distances.csv": "1,2,3\n2,1,3\n1,3,2\n"}


class Trial(NamedTuple):
    python: str
    source: str
    lower_bounds: bool = False  # of the dependencies, in place of their newest releases
    trains: bool = False


TRIALS = [
    Trial("oldest", "wheel", lower_bounds=True, trains=True),
    Trial("newest", "git", trains=True),
    Trial("oldest", "git"),
    Trial("newest", "wheel"),
]


def run(folder: Path, *command: object) -> str:
    """With nothing of the checkout or of the user's caches in reach."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "NUMBA"))}
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=inherited | {"ASR_CACHE": str(folder / "cache")},
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode or "Warning:" in done.stderr:
        sys.exit(f"failed: {' '.join(done.args)}\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}")
    return done.stdout


def expect(condition: object, output: object) -> None:
    if not condition:
        sys.exit(f"unexpected output: {output}")


def install(trial: Trial, python: Path, folder: Path) -> Path:
    """Returns the `asr` command."""
    run(folder, python, "-m", "venv", "venv")
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    if trial.source == "wheel":
        run(folder, programs / "pip", "wheel", "--no-deps", ROOT)
        (source,) = folder.glob("*.whl")
    else:
        source = f"git+{ROOT.as_uri()}@{run(ROOT, 'git', 'rev-parse', 'HEAD').strip()}"
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pins = [each.partition(",")[0].replace(">=", "==") for each in needed if trial.lower_bounds]
    run(folder, programs / "pip", "install", "--no-compile", source, *pins)
    names = {each.partition(">=")[0] for each in needed}
    frozen = run(folder, programs / "pip", "freeze").lower().split()
    print(" ", run(folder, python, "-V").strip(), *(x for x in frozen if x.split("==")[0] in names))
    return programs / "asr"


def use(asr: Path, folder: Path) -> None:
    for suffix in ".opus", ".txt":
        (folder / f"talk{suffix}").write_bytes((ROOT / f"{CLIP}{suffix}").read_bytes())
    said = (folder / "talk.txt").read_text().split()
    recognized = run(folder, asr, "transcribe", "talk.opus").split()
    expect(set(said) & set(recognized), recognized)  # the bundled model is poor on synthetic speech
    print("  transcribe:", *recognized)
    run(folder, asr, "align", "talk.opus", "--check", "none", "-o", "aligned")
    timed = (folder / "aligned" / "words.ctm").read_text().splitlines()
    expect([line.split()[4] for line in timed] == said, timed)
    print(f"  align: {len(timed)} words")


def train(asr: Path, folder: Path) -> None:
    """The demo, and then the commands that need the other dependencies."""
    score = next(line for line in run(folder, asr, "demo").splitlines() if line.startswith("WER"))
    expect(float(score.split()[1].rstrip("%")) < 5, score)
    print("  demo:", score)
    test, results = (ROOT / CLIP).parents[1], ("work/demo/model", "work/demo/decoded")
    run(folder, asr, "diagnose", *results, "--ref", test, "-o", "report.html")
    for name, text in INPUTS.items():
        (folder / name).write_text(text)
    expect("five dollars" in (spoken := run(folder, asr, "text", "normalize", "prose.txt")), spoken)
    run(folder, asr, "vocabulary-size", "distances.csv", "--plot", "sizes.png")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("oldest", type=Path)
    parser.add_argument("newest", type=Path)
    numbers = range(1, len(TRIALS) + 1)
    parser.add_argument("--only", type=int, nargs="+", choices=numbers, default=numbers)
    parser.add_argument("--keep", type=Path, help="a folder to leave the environments in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for number in options.only:
            trial, folder = TRIALS[number - 1], Path(options.keep or temporary, str(number))
            print(number, trial, flush=True)
            folder.mkdir(parents=True)
            asr = install(trial, getattr(options, trial.python), folder.resolve())
            if trial.trains:
                train(asr, folder.resolve())
            use(asr, folder.resolve())


if __name__ == "__main__":
    main()
