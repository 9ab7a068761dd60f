"""The tables of networks, output layers and their settings.

usage: lm_family.py DATA FOLDER [TABLE...]

DATA has the folders ptb and eltec-en. The TABLEs are networks, settings, influence, softmax, best
and equal-time. The first three train two models at a time, on one thread each.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import report, talweg

# The same sizes and length for all, so that only the setting under test differs.
SHORT = "--epochs 3 --embedding-dim 96 --output-dim 96 --batch-size 1024"
FEEDFORWARD = f"{SHORT} --arch feedforward --hidden 384"
SOUL = "--shortlist 768 --classes 256"
NETWORKS = {
    "feedforward": FEEDFORWARD,
    "log-bilinear": f"{SHORT} --arch log-bilinear",
    "elman": f"{SHORT} --arch recurrent --cell elman --hidden 192",
    "gru": f"{SHORT} --arch recurrent --hidden 192",
    "pseudo-recurrent elman": f"{SHORT} --arch pseudo-recurrent --cell elman --hidden 192",
}
OUTPUTS = {
    "soul": SOUL,
    "shortlist": "--output-layer shortlist --shortlist 2000",
    "full": "--output-layer full",
}
SETTINGS = [
    "--output-layer shortlist --shortlist 8000",
    "--shortlist 2000 --classes 2000",
    "--shortlist 2000 --classes 256",
    "--shortlist 128 --classes 256",
    "--shortlist 768 --classes 16",
    "--shortlist 768 --classes 16 --tree-depth 2",
    "--shortlist 768 --classes 1024",
    f"{SOUL} --tree frequency",
    f"{SOUL} --hidden 384,384",
    f"{SOUL} --activation squared-relu --hidden 384,384,384",
    f"{SOUL} --activation relu",
    f"{SOUL} --activation relu --hidden 384,384",
    f"{SOUL} --activation relu --hidden 384,384,384",
    f"{SOUL} --initialization one-vector",
    f"{SOUL} --initialization reinit",
    f"{SOUL} --spaces shared",
    f"{SOUL} --order 4",
    f"{SOUL} --order 6",
    f"{SOUL} --seed 1",
    f"{SOUL} --epochs 9",
    f"{SOUL} --epochs 9 --initialization reinit",
    f"{SOUL} --epochs 9 --initialization iterative",
]


def merged(*flags: str) -> list[str]:
    """Each flag has one value, and its last counts."""
    words = " ".join(flags).split()
    pairs = dict(zip(words[::2], words[1::2], strict=True))
    return [word for pair in pairs.items() for word in pair]


@dataclass
class Bench:
    data: Path
    folder: Path

    def text(self, corpus: str, part: str) -> Path:
        return self.data / corpus / f"{part}.txt.xz"

    def measure(self, name: str, corpus: str, flags: list[str]) -> Path:
        model = self.folder / ("".join(own for own in name if own.isalnum()) + ".talweg")
        train, dev, test = (self.text(corpus, part) for part in ("train", "valid", "test"))
        training = talweg("lm", "train", train, "--dev", dev, "-o", model, *flags).result
        found = talweg("lm", "eval", "-m", model, test, "--threads", 1).result
        keys = ("dev_perplexity", "epochs", "seconds", "words_per_second")
        figures = {key: training[key] for key in keys}
        report(name, test_perplexity=found["perplexity_without_oovs"], **figures)
        return model

    def side_by_side(self, runs: dict[str, str]) -> list[Path]:
        def measure(name: str) -> Path:
            return self.measure(name, "ptb", merged(runs[name], "--threads 1"))

        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(measure, runs))

    def networks(self) -> None:
        runs = {
            f"{network}, {output}": f"{own} {flags}"
            for output, flags in reversed(OUTPUTS.items())
            for network, own in reversed(NETWORKS.items())
        }
        self.side_by_side(runs)

    def settings(self) -> None:
        self.side_by_side({flags: f"{FEEDFORWARD} {flags}" for flags in reversed(SETTINGS)})

    def influence(self) -> None:
        flags = f"{FEEDFORWARD} {SOUL} --pooling max --order 13"
        runs = {f"max pooling, seed {seed}": f"{flags} --seed {seed}" for seed in (0, 1)}
        for model in self.side_by_side(runs):
            found = talweg("lm", "influence", "-m", model, self.text("ptb", "test")).result
            report("influence", percent=[round(100 * share, 1) for share in found["shares"]])

    def softmax(self) -> None:
        """The speed of the five-minute network's sizes. These runs are too short to learn much."""
        sizes = f"{FEEDFORWARD} --embedding-dim 128 --hidden 528 --output-dim 128"
        for output in (
            "--output-layer full --steps 80",
            "--shortlist 1024 --classes 512 --steps 800",
        ):
            self.measure(output, "eltec-en", merged(sizes, output))

    def best(self) -> None:
        model = self.measure("best", "ptb", merged("--arch recurrent --time-limit 10m"))
        counts, mixed = self.folder / "5gram.talweg", self.folder / "mixed.talweg"
        talweg("lm", "train", self.text("ptb", "train"), "-o", counts, "--arch", "ngram")
        talweg("lm", "mix", model, counts, "--dev", self.text("ptb", "valid"), "-o", mixed)
        found = talweg("lm", "eval", "-m", mixed, self.text("ptb", "test")).result
        report("best with the 5-gram", test_perplexity=found["perplexity"])

    def equal_time(self) -> None:
        for arch in ("feedforward", "recurrent"):
            model = self.measure(arch, "eltec-en", merged(f"--arch {arch} --time-limit 2m"))
            scoring = talweg("lm", "eval", "-m", model, self.text("eltec-en", "valid"))
            report(f"{arch}, scoring", words_per_second=scoring.result["tokens"] / scoring.seconds)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    bench = Bench(Path(sys.argv[1]), Path(sys.argv[2]))
    bench.folder.mkdir(exist_ok=True)
    tables = ("networks", "settings", "influence", "softmax", "best", "equal-time")
    for table in sys.argv[3:] or tables:
        getattr(bench, table.replace("-", "_"))()
