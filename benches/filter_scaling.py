"""Filters one and ten times as many documents, and gives the time and peak memory of each."""

import argparse
import json
import lzma
import tempfile
from pathlib import Path

from harness import median, report, talweg

LINES_PER_DOCUMENT = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="sentences to make documents of, as .xz")
    parser.add_argument("model", type=Path)
    parser.add_argument("--copies", type=int, default=1, help="of the text, in the smaller input")
    arguments = parser.parse_args()
    lines = lzma.decompress(arguments.text.read_bytes()).decode().splitlines()
    starts = range(0, len(lines), LINES_PER_DOCUMENT)
    texts = ("\n".join(lines[start : start + LINES_PER_DOCUMENT]) for start in starts)
    records = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "documents.jsonl"
        for copies in (arguments.copies, 10 * arguments.copies):
            with path.open("w") as out:
                out.writelines([records] * copies)
            # Little is kept, since a child's peak memory counts from this program's.
            for flags in (("--max-perplexity", 30), ("--keep", 1)):
                command = ("lm", "filter", "-m", arguments.model, path, *flags)
                each = median([talweg(*command) for _ in range(3)])
                figures = {"seconds": each.seconds, "peak_megabytes": each.peak_megabytes}
                report(flags[0], documents=copies * len(starts), **figures)


if __name__ == "__main__":
    main()
