"""The accuracy of a reader on four kinds of question.

usage: read_quality.py DATA VECTORS FOLDER [TASK...]

DATA has the folders tripadvisor, camrest, babi and cbt, which are also the TASKs. Models are kept
in FOLDER.
"""

import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from camrest import right_by_last_mention, write_folds
from harness import parts, report, talweg


@dataclass
class Bench:
    data: Path
    vectors: Path
    folder: Path

    def compare(self, name: str, train: list[object], test: Path) -> dict[str, Any]:
        """The figures of the default and of logistic regression."""
        found = {}
        for arch, flags in (("default", "--vectors"), ("logistic", "--arch")):
            model = self.folder / f"{name}-{arch}.talweg"
            value = self.vectors if arch == "default" else arch
            training = talweg("read", "train", *train, "-o", model, flags, value)
            found[arch] = talweg("read", "eval", "-m", model, test, "--masked", 0).result
            report(
                f"{name}, {arch}",
                **{key: found[arch][key] for key in ("accuracy", "calibration_error")},
                **{key: training.result[key] for key in ("dev_accuracy", "networks", "seconds")},
                megabytes=training.peak_megabytes,
            )
        return found

    def tripadvisor(self) -> None:
        train, dev, test = parts(self.data / "tripadvisor/{}.jsonl.gz")
        self.compare("tripadvisor", [train, "--dev", dev, "--time-limit", "15m"], test)

    def camrest(self) -> None:
        folds = write_folds(self.data / "camrest" / "state", self.folder)
        found = [self.compare(f"camrest-{at}", [own[0]], own[1]) for at, own in enumerate(folds)]
        sizes = [own["default"]["questions"] for own in found]
        report(
            "camrest",
            **{arch: fmean([own[arch]["accuracy"] for own in found], sizes) for arch in found[0]},
            last_mention=fmean(right for fold in folds for right in right_by_last_mention(*fold)),
        )

    def babi(self) -> None:
        for task in ("qa1", "qa2"):
            (train,) = (self.data / "babi" / "en-10k").glob(f"{task}_*train*")
            (test,) = (self.data / "babi" / "en").glob(f"{task}_*test*")
            self.compare(task, [train], test)

    def cbt(self) -> None:
        found = []
        for kind in ("NE", "CN", "V", "P"):
            train, valid, test = parts(self.data / "cbt/rebuilt" / (kind + "_{}.txt.gz"), "valid")
            found.append(self.compare(f"cbt-{kind}", [train, "--dev", valid], test))
        report("cbt", **{arch: fmean(own[arch]["accuracy"] for own in found) for arch in found[0]})


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    bench = Bench(*map(Path, sys.argv[1:4]))
    for task in sys.argv[4:] or ("tripadvisor", "camrest", "babi", "cbt"):
        getattr(bench, task)()
