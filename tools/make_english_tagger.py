"""Makes the English clause tagger that is in the program.

usage: make_english_tagger.py CLAUSES GLOVE PASSAGES FOLDER

CLAUSES has the situation entity corpus as train.jsonl.gz and dev.jsonl.gz. PASSAGES is what
english_passages.py prints. Each step leaves its file in FOLDER, and is skipped if that is there.
The last is english.talweg, for crates/talweg-clause/models.
"""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TALWEG = os.environ.get("TALWEG", ROOT / "target" / "release" / "talweg")
ENCODER = "sentence-transformers/all-MiniLM-L12-v2"
# The teacher and the first student never see these, which shows how the tagger does on other text.
UNSEEN_GENRES = ("blog", "travel")


def talweg(*words: object) -> str:
    return subprocess.check_output([str(word) for word in (TALWEG, *words)], encoding="utf-8")


def model(path: Path, *words: object) -> Path:
    if not path.exists():
        print(talweg("clause", *words, "-o", path))
    return path


def select(packed: list[Path], path: Path, *, unseen: bool) -> Path:
    with path.open("w", encoding="utf-8") as out:
        for part in packed:
            with gzip.open(part, "rt", encoding="utf-8") as file:
                out.writelines(
                    line for line in file if (json.loads(line)["genre"] in UNSEEN_GENRES) == unseen
                )
    return path


def label(passages: Path, teacher: Path, labelled: Path) -> None:
    """The tagger that is in the program cuts them, and the teacher gives the probabilities."""
    clauses = labelled.with_name("clauses.jsonl")
    cut = talweg("clause", "tag", passages, "--segment", "--prefix", "cut_", "--json")
    clauses.write_text(cut, encoding="utf-8")
    tagged = talweg("clause", "tag", "-m", teacher, clauses, "--json")
    with labelled.open("w", encoding="utf-8") as out:
        for clause in map(json.loads, tagged.removesuffix("\n").split("\n")):
            kept = {key: clause[key] for key in ("doc", "text", "begin", "probabilities")}
            print(json.dumps(kept | {"label": ""}), file=out)


def main(clauses: Path, glove: Path, passages: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    train, dev = clauses / "train.jsonl.gz", clauses / "dev.jsonl.gz"
    seen = [
        *(select([train], folder / "seen.jsonl", unseen=False), "--dev"),
        *(select([dev], folder / "seen-dev.jsonl", unseen=False), "--arch", "bigru"),
    ]
    labelled = folder / "labelled.jsonl"
    if not labelled.exists():
        deep = ["--encoder", ENCODER, "--no-segmenter", "--epochs", 1.5]
        label(passages, model(folder / "teacher.talweg", "train", *seen, *deep), labelled)

    sizes = ["--networks", 1, "--hidden", 128, "--layers", 2, "--vectors", glove]
    flags = ["--distill", *sizes, "--epochs", 6]
    student = model(folder / "student.talweg", "train", labelled, *seen, *flags)
    unseen = select([train, dev], folder / "unseen.jsonl", unseen=True)
    print(talweg("clause", "eval", "-m", student, unseen))

    flags = ["--init", student, "--distill", "--epochs", 8, "--learning-rate", 0.002]
    whole = model(folder / "whole.talweg", "train", labelled, train, "--dev", dev, *flags)
    flags = ["--init", whole, "--epochs", 2, "--learning-rate", 0.0005]
    tuned = model(folder / "tuned.talweg", "train", train, "--dev", dev, *flags)
    model(folder / "english.talweg", "quantize", "-m", tuned)


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
