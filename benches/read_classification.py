"""The default reader on plain tables of text and label, against fastText and scikit-learn.

usage: read_classification.py DATA FOLDER PART [SET...]

DATA has the folders clauses and reading. PART is dev or test. The SETs are genres, ratings and
types. Each system gets the training table alone. A peer is tuned on a fifth of it, and then fitted
to all of it. Needs fasttext and scikit-learn.
"""

import json
import random
import re
import sys
from collections.abc import Callable
from itertools import groupby, product
from pathlib import Path
from typing import Any, NamedTuple

import fasttext
from harness import read_records, report, talweg, write_lines, write_records
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score


class Row(NamedTuple):
    text: str
    label: str
    # Rows that are cut from one document are held out together.
    doc: str | None = None


Rows = list[Row]
Classifier = Callable[[list[str]], list[str]]


def genres(data: Path, part: str) -> Rows:
    """Passages of ten clauses, in 13 genres."""
    rows = []
    for _, document in groupby(read_records(data / f"clauses/{part}.jsonl.gz"), lambda x: x["doc"]):
        clauses = list(document)
        for at in range(0, len(clauses), 10):
            text = " ".join(own["text"] for own in clauses[at : at + 10])
            rows.append(Row(text, clauses[0]["genre"], clauses[0]["doc"]))
    return rows


def ratings(data: Path, part: str) -> Rows:
    """Reviews whose service is bad, middling or, mostly, good."""
    names = {"1": "bad", "2": "bad", "3": "middling", "4": "good", "5": "good"}
    asked = read_records(data / f"reading/tripadvisor/{part}.jsonl.gz")
    of_service = (own for own in asked if own["question"] == "How is the service?")
    return [Row(" ".join(own["document"]), names[str(own["answer"])]) for own in of_service]


def types(data: Path, part: str) -> Rows:
    """Single clauses, of 8 types."""
    return [
        Row(own["text"], own["label"]) for own in read_records(data / f"clauses/{part}.jsonl.gz")
    ]


def spaced(text: str) -> str:
    return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))


def regression(rows: Rows, freedom: float, longest: int) -> Classifier:
    words = TfidfVectorizer(
        sublinear_tf=True, ngram_range=(1, longest), min_df=longest, token_pattern=r"\S+"
    )
    features = words.fit_transform(spaced(own.text) for own in rows)
    model = LogisticRegression(C=freedom, max_iter=300).fit(features, [own.label for own in rows])
    return lambda texts: list(model.predict(words.transform(map(spaced, texts))))


def fast_text(rows: Rows, rate: float, epochs: int, longest: int) -> Classifier:
    path = Path(sys.argv[2]) / "fasttext.txt"
    write_lines(path, (f"__label__{own.label} {spaced(own.text)}" for own in rows))
    flags = {"lr": rate, "epoch": epochs, "wordNgrams": longest, "dim": 50, "bucket": 500_000}
    model = fasttext.train_supervised(str(path), thread=1, verbose=0, **flags)
    return lambda texts: [
        own[0].removeprefix("__label__") for own in model.predict(list(map(spaced, texts)))[0]
    ]


def figures(rows: Rows, given: list[str]) -> dict[str, float]:
    truths = [own.label for own in rows]
    return {
        "accuracy": float(accuracy_score(truths, given)),
        "macro_f1": float(f1_score(truths, given, average="macro")),
    }


def tuned(fit: Callable[..., Classifier], grid: list[Any], train: Rows) -> Classifier:
    held, kept = train[: len(train) // 5], train[len(train) // 5 :]

    def merit(settings: Any) -> float:
        return sum(figures(held, fit(kept, *settings)([own.text for own in held])).values())

    return fit(train, *max(grid, key=merit))


def peers(train: Rows, measured: Rows) -> dict[str, Any]:
    grids: dict[str, Any] = {
        "TF-IDF regression": (regression, product((1, 4, 16, 100), (1, 2))),
        "fastText": (
            fast_text,
            product((0.2, 1.0), (5, 25, 100 if len(train) < 1000 else 12), (1, 2)),
        ),
    }
    texts = [own.text for own in measured]
    return {
        name: figures(measured, tuned(fit, list(grid), train)(texts))
        for name, (fit, grid) in grids.items()
    }


def compare(name: str, train: Rows, measured: Rows, folder: Path, part: str) -> None:
    kept = folder / f"{name}-{part}-peers.json"
    if not kept.exists():
        kept.write_text(json.dumps(peers(train, measured)))
    for peer, found in json.loads(kept.read_text()).items():
        report(f"{name}, {peer}", **found)

    tables, model = [folder / f"{name}-{own}.jsonl" for own in ("train", part)], folder / "m.talweg"
    for path, rows in zip(tables, (train, measured), strict=True):
        write_records(path, (own._asdict() for own in rows))
    for flags in (["--arch", "logistic"], ["--time-limit", "45s"], []):
        training = talweg("read", "train", tables[0], "-o", model, *flags)
        found = talweg("read", "eval", "-m", model, tables[1], "--masked", 0).result
        report(
            " ".join([f"{name}, talweg", *flags]),
            **{key: found[key] for key in ("accuracy", "macro_f1", "calibration_error")},
            seconds=training.seconds,
        )


def main(data: Path, folder: Path, part: str, names: list[str]) -> None:
    for cut, size in ((genres, 500), (ratings, 5000), (types, None)):
        if cut.__name__ in names or not names:
            train = cut(data, "train")
            random.Random(1).shuffle(train)
            compare(cut.__name__, train[:size], cut(data, part), folder, part)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], sys.argv[4:])
