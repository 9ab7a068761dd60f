"""Five folds of the CamRest dialogues, and a rule to compare readers with."""

import re
from pathlib import Path
from typing import Any

from harness import parts, read_records, write_records

FOLDS = 5
Record = dict[str, Any]


def write_folds(data: Path, folder: Path) -> list[tuple[Path, Path]]:
    """The training and test file of each fold. A dialogue's fold is its number modulo 5."""
    records = [own for path in parts(data / "{}.jsonl") for own in read_records(path)]
    folds = [(folder / f"train-{at}.jsonl", folder / f"test-{at}.jsonl") for at in range(FOLDS)]
    for fold, paths in enumerate(folds):
        for path, is_test in zip(paths, (False, True), strict=True):
            write_records(
                path, (own for own in records if (number(own) % FOLDS == fold) == is_test)
            )
    return folds


def number(record: Record) -> int:
    return int(record["doc"].removeprefix("camrest-"))


def right_by_last_mention(train: Path, test: Path) -> list[bool]:
    """The value named last by the user, else by anyone, else `dontcare`."""
    values: dict[str, set[str]] = {}
    for record in read_records(train):
        values.setdefault(record["question"], set()).add(record["answer"])

    def answer(record: Record) -> str:
        longest_first = sorted(values[record["question"]], key=len, reverse=True)
        value = re.compile("|".join(map(re.escape, longest_first)))
        for turns in (record["document"][::2], record["document"]):
            if named := value.findall(" ".join(turns).lower()):
                return str(named[-1])
        return "dontcare"

    return [answer(record) == record["answer"] for record in read_records(test)]
