"""Table 3 of Becker et al., with windows of 1 and 5: three models at full size, and all smaller.

usage: clause_table.py DATA VECTORS FOLDER

DATA has train.jsonl.gz, dev.jsonl.gz and test.jsonl.gz. Models are kept in FOLDER, and those
already there are used again.
"""

import sys
from pathlib import Path

from harness import report, talweg

CONTEXTS = [f"con-{kind}{window}+gen" for kind in ("lab", "tok", "toklab") for window in (5, 1)]
ARCHS = ["bow", "loc", "loc-att", "loc-att+gen", *CONTEXTS, "attention-crf"]

SMALL = ["--hidden", "128", "--epochs", "8", "--learning-rate", "0.004"]
FULL_SIZE = ["loc", "loc-att+gen", "con-lab5+gen"]


def main(data: Path, vectors: Path, folder: Path) -> None:
    runs = [(arch, arch, [] if arch == "bow" else SMALL) for arch in ARCHS]
    for name, arch, sizes in [(f"full-{arch}", arch, []) for arch in FULL_SIZE] + runs:
        model = folder / f"{name}.talweg"
        if not model.exists():
            flags = ["--dev", data / "dev.jsonl.gz", "--arch", arch, "--no-segmenter", *sizes]
            flags += [] if arch == "bow" else ["--vectors", vectors]
            trained = talweg("clause", "train", data / "train.jsonl.gz", "-o", model, *flags)
            report("training", model=name, **trained.result)
        figures = talweg("clause", "eval", "-m", model, data / "test.jsonl.gz").result
        report(
            name,
            accuracy=figures["accuracy"],
            macro_f1=figures["macro_f1"],
            accuracy_without_other=figures["without_other"]["accuracy"],
        )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
