"""Correcting the ready-made tagger: what it learns, and what it keeps.

usage: clause_corrections.py DATA FOLDER PART STUDENT

DATA has the situation entity corpus. A table of 600 clauses is tagged, and 30 wrong rows get their
true label. PART is test, whose clauses the table then does not hold, or dev. Then a model that has
never seen a genre gets 500 corrections in it. For blogs and travel guides that is STUDENT, of
tools/make_english_tagger.py, and for Wikipedia a network that is trained here.
"""

import random
import sys
from pathlib import Path
from typing import Any

from harness import read_records, report, talweg, write_records

MODEL = "builtin:en"
TABLE_ROWS, FEW, MANY = 600, 30, 500


def accuracy(model: object, data: Path) -> float:
    return float(talweg("clause", "eval", "-m", model, data).result["accuracy"])


def tagged(model: object, clauses: list[Any], folder: Path) -> list[Any]:
    """The least certain first, each with its true label under another name."""
    table = folder / "clauses.jsonl"
    kept = ({"doc": own["doc"], "text": own["text"], "truth": own["label"]} for own in clauses)
    write_records(table, kept)
    return talweg("clause", "tag", "-m", model, table, "--uncertain-first").records


def corrected(model: object, rows: list[Any], chosen: list[Any], folder: Path) -> tuple[Path, Any]:
    table, path = folder / "corrected.jsonl", folder / "corrected.talweg"
    for row in rows:
        row["label"] = row["truth"] if any(row is own for own in chosen) else ""
    write_records(table, rows)
    return path, talweg("clause", "train", table, "--init", model, "-o", path).result


def few(data: Path, folder: Path, part: str) -> None:
    clauses, measured = read_records(data / "dev.jsonl.gz"), folder / "measured.jsonl"
    for number, start in enumerate((0, 2000, 4000)):
        table = clauses[start : start + TABLE_ROWS]
        documents = {own["doc"] for own in table}
        others = read_records(data / f"{part}.jsonl.gz")
        write_records(measured, (own for own in others if own["doc"] not in documents))
        rows = tagged(MODEL, table, folder)
        wrong = [own for own in rows if own["predicted_label"] != own["truth"]]
        chosen = random.Random(number).sample(wrong, FEW) if number else wrong[:FEW]
        model, training = corrected(MODEL, rows, chosen, folder)

        place = {(own["doc"], own["clause_number"]) for own in chosen}
        again = (
            own
            for own in tagged(model, table, folder)
            if (own["doc"], own["clause_number"]) in place
        )
        report(
            f"{FEW} corrections, " + ("drawn at random" if number else "the least certain"),
            learnt=sum(own["predicted_label"] == own["truth"] for own in again),
            before=accuracy(MODEL, measured),
            after=accuracy(model, measured),
            seconds=training["seconds"],
        )


def many(data: Path, folder: Path, part: str, base: Path, genre: str) -> None:
    def of_genre(name: str) -> list[Any]:
        return [own for own in read_records(data / f"{name}.jsonl.gz") if own["genre"] == genre]

    measured = folder / "measured.jsonl"
    write_records(measured, of_genre(part))
    rows = tagged(base, of_genre("train"), folder)
    wrong = [own for own in rows if own["predicted_label"] != own["truth"]]
    for name, chosen in (("rows checked", rows[:MANY]), ("wrong rows mended", wrong[:MANY])):
        model, training = corrected(base, rows, chosen, folder)
        report(
            f"{genre}, {len(chosen)} {name}",
            before=accuracy(base, measured),
            after=accuracy(model, measured),
            seconds=training["seconds"],
        )


def without_wikipedia(data: Path, folder: Path) -> Path:
    train, dev, model = folder / "train.jsonl", folder / "dev.jsonl", folder / "masc.talweg"
    for path in (train, dev):
        clauses = read_records(data / f"{path.name}.gz")
        write_records(path, (own for own in clauses if own["genre"] != "wiki"))
    flags = ["--arch", "bigru", "--networks", 1, "--no-segmenter"]
    talweg("clause", "train", train, "--dev", dev, "-o", model, *flags)
    return model


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    setting = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
    few(*setting)
    for genre in ("blog", "travel"):
        many(*setting, Path(sys.argv[4]), genre)
    many(*setting, without_wikipedia(*setting[:2]), "wiki")
