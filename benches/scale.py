"""Each command on its usual input and on ten times as much, and input past a limit.

usage: scale.py DATA FOLDER [TASK...]

DATA has the folders lm, mt, speech, clauses and reading. FOLDER needs 5 GB, and GNU time
must be installed. The TASKs are lm, tm, rescore, wer, clause, read and limits.
Networks train for a fixed number of steps, so that what grows is the cost of the data alone.
"""

import json
import os
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from harness import TALWEG, Run, read_lines, report, run, talweg, write_lines

COPIES = (1, 10)
# These keep their spelling in every copy of a text. The others make the vocabulary grow.
COMMON_WORDS = 10_000
MEMORY_CAP = 2 << 30

Change = Callable[[str, int], str]


def multiply(name: str, texts: list[str], change: Change = lambda text, _: text) -> None:
    """Writes `1-name` and `10-name`."""
    for count in COPIES:
        copies = (change(text, copy) for copy in range(count) for text in texts)
        write_lines(Path(f"{count}-{name}"), copies)


def respelling(texts: list[str]) -> Change:
    counts = Counter(word for text in texts for word in text.split())
    common = {word for word, _ in counts.most_common(COMMON_WORDS)}

    def respell(text: str, copy: int) -> str:
        words = text.split()
        return " ".join(own if own in common or not copy else f"{own}{copy}" for own in words)

    return respell


def renaming(*fields: str) -> Change:
    def rename(text: str, copy: int) -> str:
        record = json.loads(text)
        return json.dumps(record | {field: f"{record[field]}-{copy}" for field in fields})

    return rename


def measure(command: str) -> Run:
    """GNU time gives the peak, since this process's own size would count towards its child's."""
    timed = run("time", "-f", "%M", "-o", "peak", TALWEG, *command.split(), "--quiet")
    return replace(timed, peak_megabytes=int(Path("peak").read_text()) * 1024 / 1e6)


def compare(*commands: str) -> None:
    """`#` stands for the number of copies."""
    for command in commands:
        runs = [measure(command.replace("#", str(count))) for count in COPIES]
        seconds = [round(own.seconds, 2) for own in runs]
        report(command, seconds=seconds, megabytes=[round(own.peak_megabytes) for own in runs])


def lm(data: Path) -> None:
    texts = read_lines(data / "lm/eltec-en/train.txt.xz")[::10]
    multiply("train.txt", texts, respelling(texts))
    multiply("test.txt", read_lines(data / "lm/eltec-en/test.txt.xz"))
    sizes = "--arch feedforward --embedding-dim 128 --hidden 384 --output-dim 128 --batch-size 1024"
    compare(
        f"lm train #-train.txt -o #.talweg --steps 200 {sizes}",
        "lm train #-train.txt -o #-ngram.talweg --arch ngram",
        "lm export -m #-ngram.talweg -o #.arpa",
        "lm import #.arpa -o imported.talweg",
        "lm mix 1.talweg 1-ngram.talweg --dev #-test.txt -o mixed.talweg",
        "lm eval -m 1.talweg #-test.txt",
        "lm score -m 1.talweg #-test.txt --words --json",
        "lm filter -m 1.talweg #-test.txt --keep 50",
        "lm influence -m 1.talweg #-test.txt",
        "lm next -m #.talweg the",
        "lm neighbors -m #.talweg river",
        "lm vectors -m #.talweg -o vectors.txt --report words.html",
        "lm quantize -m #.talweg -o small.talweg",
        "info #.talweg --verify",
    )


def tm(data: Path) -> None:
    for side in ("en", "fr"):
        texts = read_lines(data / f"mt/multi30k/train.{side}.xz")
        multiply(side, texts, respelling(texts))
    pairs = "--source #-en --target #-fr"
    compare(
        f"tm train {pairs} -o #-tm.talweg --steps 100",
        f"tm score -m 1-tm.talweg {pairs}",
        "bleu score #-fr #-en",
        "wer score #-fr #-en",
    )


def rescore(data: Path) -> None:
    lists = data / "lm/librispeech-nbest"
    references = read_lines(lists / "dev-other.ref.xz")

    def renumber(text: str, copy: int) -> str:
        number, rest = text.split(" ", 1)
        return f"{int(number) + copy * len(references)} {rest}"

    multiply("nbest", read_lines(lists / "dev-other.nbest.xz"), renumber)
    multiply("ref", references)
    talweg("lm", "train", "1-ref", "-o", "ref.talweg", "--steps", 100)
    compare(
        "rescore tune #-nbest --ref #-ref -m ref.talweg --metric wer -o weights.json",
        "rescore apply #-nbest --weights weights.json",
        "rescore eval #-nbest --weights weights.json --ref #-ref --report rescoring.html",
    )


def wer(data: Path) -> None:
    for part in ("train", "test"):
        texts = read_lines(data / f"speech/{part}.jsonl")
        texts = [text.replace('"audio/', f'"{data}/speech/audio/') for text in texts]
        multiply(f"{part}.jsonl", texts, renaming("id", "speaker"))
    compare(
        "wer train #-train.jsonl -o #-wer.talweg --steps 20",
        "wer predict -m 1-wer.talweg #-test.jsonl",
        "wer eval -m 1-wer.talweg #-test.jsonl --report rates.html",
        "wer probe -m 1-wer.talweg #-test.jsonl --label accent",
    )


def clause(data: Path) -> None:
    for part in ("train", "test"):
        texts = read_lines(data / f"clauses/{part}.jsonl.gz")
        multiply(f"clauses-{part}.jsonl", texts, renaming("doc"))
    multiply("prose.txt", [json.loads(text)["text"] for text in texts])
    compare(
        "clause train #-clauses-train.jsonl -o #-clause.talweg --steps 10",
        "clause tag #-prose.txt --json",
        "clause eval #-clauses-test.jsonl --report labels.html",
        "clause analyze -m builtin:en #-clauses-test.jsonl",
    )


def read(data: Path) -> None:
    for part, count in (("train", 95_595), ("test", 3_000), ("dev", 30)):
        texts = read_lines(data / f"reading/tripadvisor/{part}.jsonl.gz")[:count]
        multiply(f"reviews-{part}.jsonl", texts, renaming("id", "doc"))
    compare(
        "read train #-reviews-train.jsonl -o #-read.talweg --steps 10 --networks 1",
        "read answer -m 1-read.talweg #-reviews-test.jsonl",
        "read eval -m 1-read.talweg #-reviews-test.jsonl --masked 0",
        "read explain -m 1-read.talweg #-reviews-dev.jsonl",
    )


def oversized() -> Iterator[tuple[str, str, str]]:
    """What is past its limit, a shell command that prints it, and a command that reads it."""
    endless = "yes 'a b' | tr -d '\\n'"
    for command in (
        "lm train - -o m",
        "lm score -m %lm-1.talweg -",
        "lm filter -m %lm-1.talweg - --format csv",
        "tm score -m %tm-1.talweg --source - --target text",
        "rescore apply - --weights %weights-1.json",
        "wer score - text",
        "wer predict -m %wer-1.talweg - --format json",
        "clause tag -",
        "read answer -m %read-1.talweg - --question Which?",
    ):
        yield "a line without end", endless, command
    filtering = "lm filter -m %lm-1.talweg -"
    yield "a gzip of such a line", f"{endless} | gzip -1", filtering
    yield "a quote without end", "printf 'text\\n\"'; yes a b", f"{filtering} --format csv"
    yield "a record without end", "echo {; yes '\"a\": 1,'", f"{filtering} --format json"
    yield "a story without end", "echo 1 a; yes 2 a b", "read answer -m %read-1.talweg -"
    yield "XML without end", "yes '<segment>'", "clause eval - --format xml"
    yield "vectors of 9,999 numbers", "echo 9 9999", "read train %%bookings.jsonl -o m --vectors -"
    yield "an ARPA header of 10^9 n-grams", "true", "lm eval -m claims.arpa text"
    yield "a model header of 2^60 bytes", "true", "info claims.talweg"


def limits(_: Path) -> None:
    root = Path(__file__).resolve().parent.parent
    write_lines(Path("text"), ["a"])
    counts = ["\\data\\", "ngram 1=1", "ngram 2=1000000000", "\\1-grams:", "-1 </s>", "\\2-grams:"]
    write_lines(Path("claims.arpa"), counts)
    Path("claims.talweg").write_bytes((1 << 60).to_bytes(8, "little") + b'{"a"')
    for name, source, command in oversized():
        words = command.replace("%%", f"{root}/samples/")
        words = words.replace("%", f"{root}/crates/talweg-cli/tests/fixtures/")
        started = time.perf_counter()
        ended = subprocess.run(
            ["sh", "-c", f'({source}) | "$0" {words}', TALWEG],
            capture_output=True,
            encoding="utf-8",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        )
        seconds, message = time.perf_counter() - started, ended.stderr.strip()
        report(name, command=command, status=ended.returncode, seconds=seconds, message=message)


if __name__ == "__main__":
    tasks = {own.__name__: own for own in (lm, tm, rescore, wer, clause, read, limits)}
    if len(sys.argv) < 3 or not tasks.keys() >= set(sys.argv[3:]):
        sys.exit(__doc__)
    corpora = Path(sys.argv[1]).resolve()
    os.chdir(sys.argv[2])
    for task in sys.argv[3:] or tasks:
        tasks[task](corpora)
