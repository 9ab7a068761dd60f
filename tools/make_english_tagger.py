"""Makes the English clause tagger that is in the program.

usage: make_english_tagger.py CLAUSES GLOVE NOVELS FOLDER

CLAUSES has the situation entity corpus as train.jsonl.gz and dev.jsonl.gz. NOVELS is ELTeC's
English text, a tokenised sentence a line, packed with xz. Each step leaves its file in FOLDER, and
is skipped if that is there. The last is english.talweg, for crates/talweg-clause/models.
"""

import json
import lzma
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TALWEG = os.environ.get("TALWEG", ROOT / "target" / "release" / "talweg")
ENCODER = "sentence-transformers/all-MiniLM-L12-v2"
PASSAGES, SENTENCES = 2000, 20


def talweg(*words: object) -> str:
    return subprocess.check_output([str(word) for word in (TALWEG, *words)], encoding="utf-8")


def model(path: Path, *words: object) -> Path:
    if not path.exists():
        print(talweg("clause", *words, "-o", path))
    return path


def as_printed(sentence: str) -> str:
    """Puts punctuation back against its words, since the tagger sees spaces."""
    sentence = re.sub(r"(?<=[,.!?;]) ([\"'])(?= [a-z]|$)", r"\1", sentence.strip())
    sentence = re.sub(r"(^| )([\"'(“‘]) ", r"\1\2", sentence)
    return re.sub(r" ([,.!?;:)”’])", r"\1", sentence)


def write_passages(novels: Path, path: Path) -> None:
    """From all over the novels."""
    with lzma.open(novels, "rt", encoding="utf-8") as file:
        sentences = file.readlines()
    with path.open("w", encoding="utf-8") as out:
        for start in range(0, len(sentences), len(sentences) // PASSAGES):
            text = " ".join(map(as_printed, sentences[start : start + SENTENCES]))
            print(json.dumps({"doc": f"novel-{start}", "text": text}), file=out)


def label_novels(novels: Path, cutter: Path, teacher: Path, labelled: Path) -> None:
    passages, clauses = labelled.with_name("passages.jsonl"), labelled.with_name("clauses.jsonl")
    write_passages(novels, passages)
    cut = talweg("clause", "tag", "-m", cutter, passages, "--segment", "--json")
    clauses.write_text(cut, encoding="utf-8")
    tagged = talweg("clause", "tag", "-m", teacher, clauses, "--genre", "fiction", "--json")
    with labelled.open("w", encoding="utf-8") as out:
        for clause in map(json.loads, tagged.removesuffix("\n").split("\n")):
            kept = {key: clause[key] for key in ("doc", "text", "begin")}
            print(json.dumps(kept | {"label": clause["predicted_label"]}), file=out)


def main(clauses: Path, glove: Path, novels: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    train = ["train", "--dev", clauses / "dev.jsonl.gz", clauses / "train.jsonl.gz"]
    labelled = folder / "labelled.jsonl"
    if not labelled.exists():
        cutter = model(folder / "cutter.talweg", *train, "--arch", "bow", "--vectors", glove)
        deep = ["--encoder", ENCODER, "--no-segmenter", "--time-limit", "15m"]
        label_novels(novels, cutter, model(folder / "teacher.talweg", *train, *deep), labelled)

    # The student learns from both, and then from the corpus alone.
    sizes = ["--arch", "bigru", "--networks", 1, "--hidden", 128, "--layers", 2, "--vectors", glove]
    student = model(folder / "student.talweg", *train, labelled, *sizes, "--epochs", 6)
    flags = ["--init", student, "--epochs", 4, "--learning-rate", 0.001]
    tuned = model(folder / "tuned.talweg", *train, *flags)
    model(folder / "english.talweg", "quantize", "-m", tuned)


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
