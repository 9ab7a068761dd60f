"""The default error rate model and the trees, their speed, and scikit-learn's trees beside ours.

usage: wer_quality.py DATA FOLDER

DATA has the manifests train.jsonl, dev.jsonl, test.jsonl and test_wav2vec2.jsonl, and
text_only/earnings21-google-{train,dev,test}.jsonl. Models are kept in FOLDER.
"""

import sys
from pathlib import Path

import numpy as np
from harness import parts, read_records, report, talweg
from sklearn.ensemble import ExtraTreesRegressor

MODELS = {
    "default": [],
    "confidence": ["--confidence", "avg_logprob"],
    "no-audio": ["--no-audio"],
    "text-only": ["--text-only"],
}


def scikit_learn(data: Path, folder: Path) -> None:
    """On the baseline's features, with the test set in the place of the dev set to get its rows."""
    saved = folder / "features.jsonl"
    flags = ["--dev", data / "test.jsonl", "--arch", "trees", "--save-features", saved]
    talweg("wer", "train", data / "train.jsonl", "-o", folder / "unused.talweg", *flags)
    rows = read_records(saved)
    groups = ("length.", "lm.", "rate.", "mfcc.", "energy.", "pitch.")
    names = [name for name in rows[0]["features"] if name.startswith(groups)]
    x = np.array([[row["features"][name] for name in names] for row in rows])
    y = np.array([row["wer"] for row in rows])
    is_train = np.array([row["part"] == "train" for row in rows])
    trees = ExtraTreesRegressor(300, min_samples_leaf=3, max_features=0.33, random_state=0)
    predicted = trees.fit(x[is_train], y[is_train]).predict(x[~is_train])
    report("scikit-learn", mae=float(np.abs(predicted - y[~is_train]).mean()))


def other_data(data: Path, folder: Path) -> None:
    train, dev, test = parts(data / "text_only/earnings21-google-{}.jsonl")
    talweg("wer", "train", train, "--dev", dev, "-o", folder / "earnings.talweg")
    for name, other in (
        ("default", data / "test_wav2vec2.jsonl"),
        ("earnings", test),
        ("no-audio", test),
    ):
        figures = talweg("wer", "eval", "-m", folder / f"{name}.talweg", other).result
        report(f"{name} on {other.stem}", **figures)


def main(data: Path, folder: Path) -> None:
    test = data / "test.jsonl"
    for name, flags in (MODELS | {"trees": ["--arch", "trees"]}).items():
        model, dev = folder / f"{name}.talweg", ["--dev", data / "dev.jsonl"]
        training = talweg("wer", "train", data / "train.jsonl", "-o", model, *dev, *flags)
        figures = talweg("wer", "eval", "-m", model, test, "--by", "source").result
        report(name, seconds=training.seconds, megabytes=training.peak_megabytes, **figures)
    scikit_learn(data, folder)
    other_data(data, folder)

    audio_seconds = sum(record["duration"] for record in read_records(test))
    predicting = talweg("wer", "predict", "-m", folder / "default.talweg", test)
    speed = audio_seconds / predicting.seconds
    report("predict", times_real_time=speed, megabytes=predicting.peak_megabytes)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
