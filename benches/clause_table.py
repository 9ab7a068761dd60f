"""Table 3 of Becker et al., with windows of 1 and 5.

usage: clause_table.py DATA VECTORS FOLDER

DATA has train.jsonl.gz, dev.jsonl.gz and test.jsonl.gz. Models are kept in FOLDER, and those already
there are used again.
"""

import sys
from pathlib import Path

from harness import report, talweg

CONTEXTS = [f"con-{kind}{window}+gen" for kind in ("lab", "tok", "toklab") for window in (5, 1)]
ARCHS = ["bow", "loc", "loc-att", "loc-att+gen", *CONTEXTS, "attention-crf"]


def main(data: Path, vectors: Path, folder: Path) -> None:
    for arch in ARCHS:
        model = folder / f"{arch}.talweg"
        if not model.exists():
            flags = ["--dev", data / "dev.jsonl.gz", "--arch", arch, "--no-segmenter"]
            flags += [] if arch == "bow" else ["--vectors", vectors]
            trained = talweg("clause", "train", data / "train.jsonl.gz", "-o", model, *flags)
            report("training", arch=arch, **trained.result)
        figures = talweg("clause", "eval", "-m", model, data / "test.jsonl.gz").result
        report(
            arch,
            accuracy=figures["accuracy"],
            macro_f1=figures["macro_f1"],
            accuracy_without_other=figures["without_other"]["accuracy"],
        )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
