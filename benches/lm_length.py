"""The length of a run: with no limit, and resumed from a finished model against a fresh run.

usage: lm_length.py DATA FOLDER [PART...]

DATA has the folders eltec-en and ptb. The PARTs are default and the names in RESUMED.
"""

import sys
from pathlib import Path

from harness import report, talweg

# A corpus, a limit, and its value in the first run, the resumed one and the fresh one.
RESUMED = {
    "epochs": ("eltec-en", "--epochs", (0.333, 1, 1)),
    "time": ("eltec-en", "--time-limit", ("30s", "90s", "120s")),
    "small": ("ptb", "--epochs", (3, 9, 9)),
}


def default(data: Path, folder: Path) -> None:
    model, corpus = folder / "default.talweg", data / "eltec-en"
    training = talweg("lm", "train", corpus / "train.txt.xz", "-o", model)
    test = talweg("lm", "eval", "-m", model, corpus / "test.txt.xz").result
    report("default", seconds=training.seconds, epochs=training.result["epochs"], **test)


def resumed(data: Path, folder: Path, part: str) -> None:
    corpus, flag, limits = RESUMED[part]
    texts = (data / corpus / "train.txt.xz", "--dev", data / corpus / "valid.txt.xz")
    model, perplexities = folder / f"{part}.talweg", {}
    for name, limit in zip(("first", "resumed", "fresh"), limits, strict=True):
        flags = [flag, limit] + ["--resume"] * (name == "resumed")
        talweg("lm", "train", *texts, "-o", model, *flags)
        result = talweg("lm", "eval", "-m", model, texts[-1]).result
        perplexities[name] = result["perplexity_without_oovs"]
    report(part, **perplexities)


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    data, folder = map(Path, sys.argv[1:3])
    folder.mkdir(parents=True, exist_ok=True)
    for part in sys.argv[3:] or ("default", *RESUMED):
        if part == "default":
            default(data, folder)
        else:
            resumed(data, folder, part)


if __name__ == "__main__":
    main()
