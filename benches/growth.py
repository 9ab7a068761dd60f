"""How much longer ten times the input takes, where the input is odd, and how time limits are kept.

usage: growth.py DATA FOLDER

DATA has the folders lm, clauses and reading. Each time is the least of three runs.
"""

import json
import lzma
import os
import random
import sys
from collections.abc import Callable
from pathlib import Path

from harness import TALWEG, report, run, talweg

SAMPLES = Path(__file__).resolve().parent.parent / "samples"
WORDS = [word for word in (SAMPLES / "train.txt").read_text().split() if word.isalpha()]

Arguments = list[object]


def grow(name: str, size: int, prepare: Callable[[int], Arguments]) -> None:
    seconds = []
    for count in (size, 10 * size):
        arguments = prepare(count)
        seconds.append(min(run(TALWEG, *arguments, "--quiet").seconds for _ in range(3)))
    report(name, size=size, small=seconds[0], large=seconds[1], ratio=seconds[1] / seconds[0])


def unpunctuated(words: int) -> Arguments:
    Path("document.txt").write_text(" ".join(random.Random(0).choices(WORDS, k=words)))
    return ["read", "explain", "-m", "reader", "document.txt", "--question", "Which day?"]


def many_features(features: int) -> Arguments:
    draw, references = random.Random(0), [WORDS[at : at + 10] for at in range(0, 2000, 10)]
    Path("ref.txt").write_text("".join(" ".join(words) + "\n" for words in references))
    with Path("list.nbest").open("w") as out:
        for number, words in enumerate(references):
            for _ in range(20):
                text = " ".join(own if draw.random() < 0.8 else draw.choice(WORDS) for own in words)
                values = " ".join(f"{draw.gauss(0, 1):.3f}" for _ in range(features))
                out.write(f"{number} ||| {text} ||| F= {values}\n")
    return ["rescore", "tune", "list.nbest", "--ref", "ref.txt", "--metric", "wer", "-o", "w.json"]


def many_columns(columns: int) -> Arguments:
    record = {"text": "It rains."} | {f"column {index}": index for index in range(columns)}
    Path("wide.jsonl").write_text(200 * (json.dumps(record) + "\n"))
    return ["clause", "tag", "wide.jsonl", "--csv"]


def within(name: str, limit: int, *arguments: object) -> None:
    report(name, limit=limit, seconds=talweg(*arguments, "--time-limit", limit).seconds)


def main() -> None:
    data, folder = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    talweg("read", "train", SAMPLES / "bookings.jsonl", "-o", "reader", "--steps", 20)
    grow("read explain, by words without punctuation", 400, unpunctuated)
    grow("rescore tune, by features", 20, many_features)
    grow("--csv, by columns", 500, many_columns)

    text = Path("novels.txt")
    text.write_bytes(lzma.decompress((data / "lm/eltec-en/train.txt.xz").read_bytes()))
    for end in ("arpa", "arpa.gz", "arpa.zst", "arpa.xz", "arpa.bz2"):
        within(f"lm train -o {end}", 10, "lm", "train", text, "--arch", "ngram", "-o", f"m.{end}")
    within("lm train --hidden 16000", 10, "lm", "train", text, "--hidden", 16000, "-o", "wide")
    recurrent = ["--arch", "recurrent", "--hidden", 4000]
    within("lm train, a GRU of 4,000", 20, "lm", "train", text, *recurrent, "-o", "wide")
    clauses = data / "clauses/train.jsonl.gz"
    wide = ["--hidden", 1024, "-o", "c"]
    within("clause train --hidden 1024", 20, "clause", "train", clauses, *wide)
    for limit in (5, 20):
        reviews = data / "reading/tripadvisor/train.jsonl.gz"
        within("read train", limit, "read", "train", reviews, "-o", "reviews")


if __name__ == "__main__":
    main()
