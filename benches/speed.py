"""Runs every speed benchmark beside its peer, and prints its tables for docs/benchmarks.md.

Needs an idle machine, KenLM's programs, and torch and numpy for the peers. It takes about an hour.
"""

import argparse
import lzma
from pathlib import Path

import speed_kernels
import speed_scoring
import speed_training
from harness import Setting, Table

PARTS = {
    "fast": speed_scoring.fast,
    "five-minutes": speed_training.five_minutes,
    "exact": speed_scoring.exact,
    "steps": speed_kernels.steps,
    "kernels": speed_kernels.kernels,
    "race": speed_training.race,
}


def markdown(table: Table) -> str:
    head, *rows = ("| " + " | ".join(row) + " |" for row in table)
    return "\n".join([head, "|---" * len(table[0]) + "|", *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with {train,valid,test}.txt.xz")
    parser.add_argument("kenlm", type=Path, help="the folder of lmplz, build_binary and query")
    parser.add_argument("folder", type=Path, help="for texts and models. Those in it are reused")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    setting = Setting(arguments.data, arguments.kenlm, arguments.folder, arguments.threads)
    setting.folder.mkdir(parents=True, exist_ok=True)
    for packed in setting.packed_texts():
        (setting.folder / packed.stem).write_bytes(lzma.decompress(packed.read_bytes()))
    for part in arguments.parts:
        print(markdown(PARTS[part](setting)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
