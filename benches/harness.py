"""What the benchmarks share: their files, running a program, and measuring its time and memory."""

import gzip
import json
import lzma
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TALWEG = os.environ.get("TALWEG", Path(__file__).parent.parent / "target" / "release" / "talweg")
# With glibc, these spare the peer its page faults.
PEER_ENVIRONMENT = {
    "MALLOC_TOP_PAD_": "500000000",
    "MALLOC_TRIM_THRESHOLD_": "8000000000",
    "GLIBC_TUNABLES": "glibc.malloc.mmap_max=0",
}
AVX2 = {"TALWEG_INSTRUCTIONS": "avx2"}

# Rows of cells, the heading first.
Table = list[list[str]]


@dataclass
class Setting:
    """Where the speed benchmarks find their data and KenLM, and keep their files."""

    data: Path
    kenlm: Path
    folder: Path
    threads: int

    def packed_texts(self) -> list[Path]:
        return parts(self.data / "{}.txt.xz", "valid")


@dataclass
class Run:
    output: str
    seconds: float
    peak_megabytes: float

    @property
    def result(self) -> Any:
        """The last line of the output, as JSON."""
        return json.loads(self.output.splitlines()[-1])

    @property
    def records(self) -> list[Any]:
        return [json.loads(line) for line in self.output.split("\n") if line]


def run(
    *command: object, environment: dict[str, str] | None = None, source: Path | str = os.devnull
) -> Run:
    """`source` is the file to give as standard input."""
    words = [str(word) for word in command]
    print("$", *words, file=sys.stderr, flush=True)
    started = time.perf_counter()
    variables = os.environ | (environment or {})
    with (
        open(source, "rb") as stdin,
        subprocess.Popen(
            words, stdin=stdin, stdout=subprocess.PIPE, encoding="utf-8", env=variables
        ) as child,
    ):
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{words[0]} failed")
    # Linux counts the peak in kilobytes.
    return Run(output, time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6)


def talweg(*arguments: object) -> Run:
    return run(TALWEG, *arguments, "--json", "--quiet")


def median(runs: list[Run]) -> Run:
    return sorted(runs, key=lambda each: each.seconds)[len(runs) // 2]


def report(name: str, **figures: object) -> None:
    rounded = {key: round(x, 4) if isinstance(x, float) else x for key, x in figures.items()}
    print(json.dumps({"measure": name} | rounded), flush=True)


def parts(pattern: Path, dev: str = "dev") -> list[Path]:
    """The files for training, development and test, whose names have `{}` for the part."""
    return [pattern.with_name(pattern.name.format(part)) for part in ("train", dev, "test")]


def read_lines(path: Path) -> list[str]:
    opener: Any = {".xz": lzma.open, ".gz": gzip.open}.get(path.suffix, open)
    with opener(path, "rt", encoding="utf-8") as file:
        return [line.rstrip("\n") for line in file]


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


def read_records(path: Path) -> list[Any]:
    return [json.loads(line) for line in read_lines(path)]


def write_records(path: Path, records: Iterable[object]) -> None:
    write_lines(path, map(json.dumps, records))
