"""`wer score` beside sclite, Whisper's English normaliser and RapidFuzz.

usage: wer_against_peers.py DATA

DATA is that of wer_quality.py. Needs Debian's sctk, transformers and rapidfuzz.
"""

import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import median, read_records, report, run, talweg, write_lines
from rapidfuzz.distance import Levenshtein
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

KINDS = ("substitutions", "deletions", "insertions")


def against_sclite(records: list[Any], folder: Path) -> None:
    files = [folder / "ref.trn", folder / "hyp.trn"]
    for path, field in zip(files, ("text", "pred_text"), strict=True):
        write_lines(path, (f"{own[field]} (s_{at})" for at, own in enumerate(records)))
    flags = ("-r", files[0], "trn", "-h", files[1], "trn", "-i", "spu_id", "-o", "pra", "stdout")
    pattern = r"id: \((\S+)\)\nScores: \(#C #S #D #I\) \d+ (.*)"
    theirs = dict(re.findall(pattern, run("sctk", "sclite", *flags).output))
    ours = talweg("wer", "score", *files, "--show-errors").result["utterances"]
    differing = sum(theirs[own["id"]] != " ".join(str(own[k]) for k in KINDS) for own in ours)
    report("sclite", utterances=len(ours), differing=differing)


def against_whisper(records: list[Any], folder: Path) -> None:
    """Without its table of British spellings."""
    texts = sorted({own.get(key, "") for own in records for key in ("text", "pred_text_raw")})
    write_lines(path := folder / "texts", texts)
    flags = ("--english", "--show-errors", "--format", "text")
    scores = talweg("wer", "score", path, path, *flags).result["utterances"]
    ours = [[step["reference"] for step in own["alignment"]] for own in scores]
    theirs = [text.split() for text in map(EnglishTextNormalizer({}), texts)]
    differing = [(a, b) for a, b in zip(ours, theirs, strict=True) if a != b]
    report("English", texts=len(texts), differing=len(differing), examples=differing[:40:10])


def against_rapidfuzz(records: list[Any], folder: Path) -> None:
    """Our time includes starting the program and reading the files."""
    for count in (1000, 3000):
        texts = [" ".join(own[key] for own in records[:count]) for key in ("text", "pred_text")]
        files = [folder / "ref", folder / "hyp"]
        for path, text in zip(files, texts, strict=True):
            write_lines(path, [text])
        command = ("wer", "score", *files, "--characters", "--threads", 1)
        ours, theirs = median([talweg(*command) for _ in range(5)]), []
        for _ in range(5):
            started = time.perf_counter()
            edits = Levenshtein.editops(*texts)
            theirs.append(time.perf_counter() - started)
        assert len(edits) == sum(ours.result[kind] for kind in KINDS)
        ratio = ours.seconds / sorted(theirs)[2]
        report("RapidFuzz", characters=len(texts[0]), seconds=ours.seconds, ratio=ratio)


def main(data: Path) -> None:
    records = [own for path in sorted(data.rglob("*.jsonl")) for own in read_records(path)]
    with tempfile.TemporaryDirectory() as folder:
        against_sclite(records, Path(folder))
        against_whisper(records, Path(folder))
        calls = read_records(data / "text_only/earnings21-google-train.jsonl")
        against_rapidfuzz(calls, Path(folder))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
