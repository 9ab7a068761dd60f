"""The default clause model in five minutes: its labels, boundaries and speed of tagging.

usage: clause_quality.py DATA VECTORS FOLDER

DATA has train.jsonl.gz, dev.jsonl.gz and test.jsonl.gz, and the raw texts in documents.jsonl.gz.
The model is kept in FOLDER.
"""

import sys
from pathlib import Path

from harness import TALWEG, read_records, report, run, talweg


def labels(data: Path, model: Path | str) -> None:
    test = ["-m", model, data / "test.jsonl.gz", "--documents", data / "documents.jsonl.gz"]
    for name, genre in (("with genres", []), ("without genres", ["--genre", "unknown"])):
        figures = talweg("clause", "eval", *test, *genre).result
        report(
            name,
            accuracy=figures["accuracy"],
            macro_f1=figures["macro_f1"],
            accuracy_without_other=figures["without_other"]["accuracy"],
            macro_f1_without_other=figures["without_other"]["macro_f1"],
        )
    report("boundaries", **figures.get("boundaries") or {})


def tagging(data: Path, model: Path | str, folder: Path) -> None:
    text = "\n\n".join(own["text"] for own in read_records(data / "documents.jsonl.gz"))
    words_in_text = sum(len(line.split()) for line in text.splitlines())
    for copies in (1, 3):
        document = folder / "document.txt"
        with document.open("w", encoding="utf-8") as out:
            out.writelines([text] * copies)
        # Holding the output here would count towards the memory of the next child.
        tag = ["sh", "-c", 'exec "$@" > /dev/null', "sh", TALWEG, "clause", "tag", "--json"]
        tagged, words = run(*tag, "-m", model, document), copies * words_in_text
        speed = words / tagged.seconds
        report("tagging", words=words, words_per_second=speed, megabytes=tagged.peak_megabytes)


def main(data: Path, vectors: Path, folder: Path) -> None:
    model = folder / "default.talweg"
    flags = ["--dev", data / "dev.jsonl.gz", "--vectors", vectors, "--time-limit", "5m"]
    training = talweg("clause", "train", data / "train.jsonl.gz", "-o", model, *flags)
    networks = talweg("info", model).result["networks"]
    report("training", networks=networks, megabytes=training.peak_megabytes, **training.result)

    labels(data, model)
    tagging(data, model, folder)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
