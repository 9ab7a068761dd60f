"""Standard, uniform and adversarial training of one kind of reader, each run on one thread.

usage: read_protocols.py DATA VECTORS FOLDER camrest|cbt ARCH [PROTOCOL...]

DATA has the folders camrest and cbt. A PROTOCOL is standard, uniform, adversarial or exact. On
CamRest's goals, each of five seeds has its own fold. CBT's prepositions have three seeds.
"""

import sys
from pathlib import Path
from statistics import fmean, stdev

from camrest import write_folds
from harness import parts, report, talweg

PROTOCOLS = {
    "standard": ["standard"],
    "uniform": ["uniform"],
    "adversarial": ["adversarial"],
    "exact": ["adversarial", "--exact"],
}
MASKED_QUESTIONS = 100
Figures = dict[str, float]


def splits(task: str, data: Path, folder: Path) -> list[tuple[list[object], Path]]:
    """For each seed, the arguments that name its training data, and its test file."""
    if task == "camrest":
        return [([train], test) for train, test in write_folds(data / "camrest", folder)]
    train, valid, test = parts(data / "cbt/rebuilt/P_{}.txt.gz", "valid")
    return [([train, "--dev", valid], test)] * 3


def measure(train: list[object], test: Path, model: Path) -> Figures:
    training = talweg("read", "train", *train, "-o", model, "--threads", 1).result
    flags = ["--masked", MASKED_QUESTIONS, "--threads", 1]
    found = talweg("read", "eval", "-m", model, test, *flags).result
    figures = {
        "accuracy": found["accuracy"],
        "sample_clean": found["masking"]["clean"],
        "sample_random": found["masking"]["random"],
        "sample_worst": found["masking"]["worst_case"],
        "seconds": training["seconds"],
        "seconds_per_epoch": training["seconds"] / training["epochs"],
    }
    if attacks := training["attacks"]:
        for kind in ("chosen", "random"):
            figures[f"{kind}_masks_fooling"] = attacks[f"{kind}_fooled"] / attacks[kind]
    return figures


def main(paths: list[Path], task: str, arch: str, protocols: list[str]) -> None:
    data, vectors, folder = paths
    first: list[Figures] = []
    for protocol in protocols:
        name, runs = f"{task}, {arch}, {protocol}", []
        flags = ["--vectors", vectors, "--arch", arch, "--protocol", *PROTOCOLS[protocol]]
        if arch == "bigru":
            flags += ["--networks", 1]
        for seed, (train, test) in enumerate(splits(task, data, folder)):
            runs.append(measure([*train, *flags, "--seed", seed], test, folder / "model.talweg"))
            report(f"{name}, seed {seed}", **runs[-1])
        first = first or runs
        gains = [own["accuracy"] - base["accuracy"] for own, base in zip(runs, first, strict=True)]
        report(
            name,
            **{key: fmean(own[key] for own in runs) for key in runs[0]},
            accuracy_deviation=stdev(own["accuracy"] for own in runs),
            gain_over_first=fmean(gains),
            gain_error=stdev(gains) / len(gains) ** 0.5,
        )


if __name__ == "__main__":
    if len(sys.argv) < 6:
        sys.exit(__doc__)
    main(list(map(Path, sys.argv[1:4])), sys.argv[4], sys.argv[5], sys.argv[6:] or list(PROTOCOLS))
