"""The tasks on pretrained encoders, and the English tagger that is in the program.

usage: encoders.py DATA FOLDER [MEASURE...]

DATA has the folders clauses, speech and reading. Models are kept in FOLDER. The MEASUREs are
clauses, epoch, english, wer, sources and reviews. `epoch` needs torch and transformers.
"""

import gzip
import sys
from itertools import islice
from pathlib import Path

from clause_quality import labels, tagging
from harness import PEER_ENVIRONMENT, read_records, report, run, talweg
from wer_tables import without_each_source

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
DEEP = "sentence-transformers/all-MiniLM-L12-v2"
RETRIEVER = "intfloat/e5-small-v2"
WHISPER = "openai/whisper-tiny"


def train(task: str, data: Path, suffix: str, model: Path, *flags: object) -> None:
    texts = [data / f"train.{suffix}", "--dev", data / f"dev.{suffix}"]
    training = talweg(task, "train", *texts, "-o", model, *flags)
    report(f"training of {model.stem}", megabytes=training.peak_megabytes, **training.result)


def clauses(data: Path, folder: Path) -> None:
    model, flags = folder / "clauses.talweg", ["--no-segmenter", "--time-limit", "15m"]
    train("clause", data / "clauses", "jsonl.gz", model, "--encoder", DEEP, *flags)
    labels(data / "clauses", model)


def epoch(data: Path, folder: Path) -> None:
    """Ours is the whole command. The peer's is its loop alone, which checks no dev data."""
    flags = ["--encoder", SMALL, "--no-segmenter", "--epochs", 1, "--threads", 2]
    train("clause", data / "clauses", "jsonl.gz", folder / "epoch.talweg", *flags)
    few, model = folder / "few.jsonl", folder / "epoch.talweg"
    with gzip.open(data / "clauses" / "dev.jsonl.gz") as lines:
        few.write_bytes(b"".join(islice(lines, 20)))
    texts = [data / "clauses" / "train.jsonl.gz", "--dev", few]
    training = talweg("clause", "train", *texts, "-o", model, *flags).result
    report("epoch with 20 dev clauses", seconds=training["seconds"], epochs=training["epochs"])
    peer = [sys.executable, Path(__file__).with_name("torch_clause.py"), data / "clauses", SMALL, 1]
    report("peer's epoch", **run(*peer, environment=PEER_ENVIRONMENT | {"THREADS": "2"}).result)


def english(data: Path, folder: Path) -> None:
    labels(data / "clauses", "builtin:en")
    tagging(data / "clauses", "builtin:en", folder)


def rated(name: str, model: Path, test: Path) -> None:
    rating = talweg("wer", "eval", "-m", model, test)
    speed = sum(record["duration"] for record in read_records(test)) / rating.seconds
    report(name, times_real_time=speed, megabytes=rating.peak_megabytes, **rating.result)


def wer(data: Path, folder: Path) -> None:
    for name, flags in (("whisper", ["--encoder", WHISPER]), ("default", [])):
        train("wer", data / "speech", "jsonl", folder / f"{name}.talweg", *flags)
        for test in ("test", "test_wav2vec2"):
            rated(f"{name} on {test}", folder / f"{name}.talweg", data / "speech" / f"{test}.jsonl")


def sources(data: Path, folder: Path) -> None:
    for source, own in without_each_source(data / "speech", folder):
        train("wer", own, "jsonl", own / "whisper.talweg", "--encoder", WHISPER, "--networks", 1)
        rated(f"unseen {source}", own / "whisper.talweg", own / "test.jsonl")


def reviews(data: Path, folder: Path) -> None:
    data, model = data / "reading" / "tripadvisor", folder / "reviews.talweg"
    flags = ["--encoder", RETRIEVER, "--freeze", "--time-limit", "30m"]
    train("read", data, "jsonl.gz", model, *flags)
    answering = talweg("read", "eval", "-m", model, data / "test.jsonl.gz", "--masked", 0)
    figures = {key: answering.result[key] for key in ("accuracy", "calibration_error")}
    report("reviews", seconds=answering.seconds, **figures)


if __name__ == "__main__":
    measures = {own.__name__: own for own in (clauses, epoch, english, wer, sources, reviews)}
    if len(sys.argv) < 3 or not measures.keys() >= set(sys.argv[3:]):
        sys.exit(__doc__)
    for name in sys.argv[3:] or measures:
        measures[name](Path(sys.argv[1]), Path(sys.argv[2]))
