"""Trains under a time limit, and measures that alone, across lines, and mixed with a 5-gram."""

import argparse
import tempfile
from pathlib import Path

from harness import parts, report, talweg


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with {train,valid,test}.txt.xz")
    parser.add_argument("model", type=Path, help="where to save the model")
    parser.add_argument("--time-limit", default="5m")
    parser.add_argument("--arch", default="hybrid")
    arguments = parser.parse_args()
    train, dev, test = parts(arguments.data / "{}.txt.xz", "valid")

    flags = ("--time-limit", arguments.time_limit, "--arch", arguments.arch)
    training = talweg("lm", "train", train, "--dev", dev, "-o", arguments.model, *flags)
    sizes = {"peak_megabytes": training.peak_megabytes, "bytes": arguments.model.stat().st_size}
    report("training", **sizes, **training.result)
    evaluation = ("lm", "eval", "-m", arguments.model, test)
    report("test", **talweg(*evaluation).result)
    if arguments.arch == "hybrid":
        report("across lines", **talweg(*evaluation, "--across-lines").result)

    with tempfile.TemporaryDirectory() as folder:
        counts, mixed = Path(folder, "5gram.talweg"), Path(folder, "mixed.talweg")
        talweg("lm", "train", train, "-o", counts, "--arch", "ngram")
        mixing = talweg("lm", "mix", arguments.model, counts, "--dev", dev, "-o", mixed)
        report("mixing", **mixing.result)
        for model in (counts, mixed):
            report(model.stem, **talweg("lm", "eval", "-m", model, test).result)


if __name__ == "__main__":
    main()
