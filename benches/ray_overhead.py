"""Filters a sharded corpus on two Ray nodes and by the plain command, and compares the two.

Run it under tools/loopback.py, with talweg[ray] installed.
"""

import argparse
import json
import lzma
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from harness import report, talweg
from ray_cluster import killing_a_worker, two_nodes

from talweg.ray import filter_shards

LINES_IN_A_DOCUMENT = 5


def write_shards(text: Path, folder: Path, shards: int, lines_each: int) -> Path:
    """Returns a file that has them all."""
    whole = folder / "whole.jsonl"
    (folder / "shards").mkdir()
    with lzma.open(text, "rt", encoding="utf-8") as lines, whole.open("w") as everything:
        for shard in range(shards):
            texts = (
                "".join(next(lines) for _ in range(LINES_IN_A_DOCUMENT))
                for _ in range(lines_each // LINES_IN_A_DOCUMENT)
            )
            records = [{"id": f"{shard}-{at}", "text": own} for at, own in enumerate(texts)]
            content = "".join(json.dumps(record) + "\n" for record in records)
            (folder / "shards" / f"{shard:03}.jsonl").write_text(content)
            everything.write(content)
    return whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="an xz file with a sentence on each line")
    parser.add_argument("model", type=Path)
    parser.add_argument("--shards", type=int, default=16)
    parser.add_argument("--lines", type=int, default=30_000, help="in each shard")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        whole = write_shards(arguments.text, folder, arguments.shards, arguments.lines)
        plain = talweg("lm", "filter", "-m", arguments.model, whole, "--keep", 30, "--threads", 2)
        report("the command", seconds=plain.seconds, kept=plain.output.count("\n"))
        started = time.perf_counter()
        with two_nodes():
            report("starting the cluster", seconds=time.perf_counter() - started)
            for case in ("Ray", "Ray, with a worker killed"):
                output, started = folder / case, time.perf_counter()
                with ExitStack() as watch:
                    kills = "killed" in case
                    killed = watch.enter_context(killing_a_worker(output)) if kills else []
                    counts = filter_shards(arguments.model, folder / "shards", output, keep=30)
                seconds = time.perf_counter() - started
                written = "".join(path.read_text() for path in sorted(output.glob("*.jsonl")))
                same = written == plain.output
                report(case, seconds=seconds, killed=len(killed), same_bytes=same, **counts)


if __name__ == "__main__":
    main()
