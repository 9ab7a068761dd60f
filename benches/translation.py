"""Translation models: what they add to rescoring, how they align, and how they rank noisy pairs.

usage: translation.py DATA FOLDER [PART...]

DATA has the folders multi30k and europarl-10k. The PARTs are train, rescore, align and rank; the
later ones use the models that the first leaves in FOLDER.
"""

import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from harness import TALWEG, read_lines, report, run, talweg, write_lines
from rescoring import translation_halves

TRANSLATION_MODELS = (
    "word phrase tuple unaligned europarl fine-tuned small small-fine-tuned".split()
)
LANGUAGE_MODELS = (["5gram"], ["network"], ["recurrent"], ["recurrent", "5gram"])


@dataclass
class Bench:
    data: Path
    folder: Path

    def captions(self, name: str) -> Path:
        return self.data / "multi30k" / f"{name}.xz"

    def lines(self, name: str) -> list[str]:
        return read_lines(self.captions(name))

    def pairs(self, part: str) -> list[object]:
        return ["--source", self.captions(f"{part}.en"), "--target", self.captions(f"{part}.fr")]

    def first_pairs(self, count: int) -> list[object]:
        flags: list[object] = []
        for flag, name in (("source", "en"), ("target", "fr"), ("alignment", "en-fr.align")):
            path = self.folder / f"first-pairs.{name}"
            path.write_text("\n".join(self.lines(f"train.{name}")[:count]), encoding="utf-8")
            flags += [f"--{flag}", path]
        return flags

    def model(self, name: str) -> Path:
        return self.folder / f"{name}.talweg"

    def train(self) -> None:
        """Two at a time, on one thread each. The test2017 set is their dev data."""
        french, debates = self.captions("train.fr"), self.data / "europarl-10k"
        dev = ["--dev", self.captions("test2017.en"), self.captions("test2017.fr")]
        captions = ["tm", "train", *self.pairs("train"), *dev, "--epochs", 5]
        aligned = [*captions, "--alignment", self.captions("train.en-fr.align")]
        general = ["--source", debates / "train.en.xz", "--target", debates / "train.fr.xz"]
        general += ["--alignment", debates / "train.fr-en.align.xz", "--swap-alignment"]
        network: list[object] = ["lm", "train", french, "--dev", self.captions("test2017.fr")]
        first: dict[str, list[object]] = {
            "recurrent": [*network, "--arch", "recurrent", "--spaces", "shared"],
            "network": network,
            "word": aligned,
            "europarl": ["tm", "train", *general, "--epochs", 5],
            "5gram": ["lm", "train", french, "--arch", "ngram"],
        }
        general_model = self.model("europarl")
        small = ["tm", "train", *self.first_pairs(2000), *dev]
        second: dict[str, list[object]] = {
            "unaligned": captions,
            "fine-tuned": [*aligned, "--init", general_model],
            "small": small,
            "small-fine-tuned": [*small, "--init", general_model],
            "phrase": [*aligned, "--units", "phrase"],
            "tuple": [*aligned, "--units", "tuple"],
        }

        def train(name: str, command: list[object]) -> None:
            found = talweg(*command, "-o", self.model(name), "--threads", 1)
            report(name, seconds=found.seconds, dev_perplexity=found.result["dev_perplexity"])

        for commands in (first, second):
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(train, commands, commands.values()))
        links = ["--alignment", self.captions("test.en-fr.align")]
        for name in TRANSLATION_MODELS:
            found = talweg("tm", "eval", "-m", self.model(name), *self.pairs("test"), *links)
            report(f"{name}, test", **found.result)

    def rescored(self, names: list[str]) -> tuple[float, Path]:
        """The BLEU of the second half with weights from the first, and the chosen hypotheses."""
        tuning, test = translation_halves(self.data / "multi30k", self.folder)
        name = "+".join(names)
        weights, chosen = self.folder / f"{name}.json", self.folder / f"{name}.txt"
        flags: list[object] = [word for own in names for word in ("-m", self.model(own))]
        flags += ["--ref", tuning[1], "--source", tuning[0].with_suffix(".en"), "--metric", "bleu"]
        tuned = talweg("rescore", "tune", tuning[0], *flags, "-o", weights).result
        flags = [test[0], "--weights", weights, "--source", test[0].with_suffix(".en")]
        found = talweg("rescore", "eval", *flags, "--ref", test[1]).result
        chosen.write_text(run(TALWEG, "rescore", "apply", *flags, "-q").output, encoding="utf-8")
        figures = {key: found[key] for key in ("first_pass", "rescored", "oracle")}
        report(name, tuning_set=tuned["rescored"], **figures)
        return found["rescored"], chosen

    def rescore(self) -> None:
        """The baseline is the set of language models that does best on the second half itself."""
        results = [(*self.rescored(names), names) for names in LANGUAGE_MODELS]
        _, baseline, names = max(results)
        for name in TRANSLATION_MODELS:
            found = self.compared(baseline, self.rescored([*names, name])[1])
            report(f"{name}, gain", **{k: found[k] for k in ("difference_interval", "p_value")})

    def compared(self, old: Path, new: Path) -> dict[str, object]:
        """The paired bootstrap of `rescore eval`, on a list of the two."""
        both, weights = self.folder / "both.nbest", self.folder / "second.json"
        pairs = zip(*(own.read_text("utf-8").splitlines() for own in (old, new)), strict=True)
        rows = (
            f"{id} ||| {own[at]} ||| new= {at}\n" for id, own in enumerate(pairs) for at in (0, 1)
        )
        both.write_text("".join(rows), encoding="utf-8")
        tuned = json.loads(new.with_suffix(".json").read_text("utf-8"))
        weights.write_text(json.dumps(tuned | {"models": [], "weights": {"new": 1}}), "utf-8")
        references = translation_halves(self.data / "multi30k", self.folder)[1][1]
        found = talweg("rescore", "eval", both, "--weights", weights, "--ref", references)
        return dict(found.result)

    def scores(self, name: str, pairs: list[object]) -> list[dict[str, float | str]]:
        return talweg("tm", "score", "-m", self.model(name), *pairs).records

    def align(self) -> None:
        """F1 against the corpus's own automatic links."""
        given = [set(line.split()) for line in self.lines("test.en-fr.align")]
        for name in ("word", "unaligned"):
            rows = self.scores(name, self.pairs("test"))
            found = [set(str(own["alignment"]).split()) for own in rows]
            both = sum(len(a & b) for a, b in zip(given, found, strict=True))
            report(f"{name}, links", f1=2 * both / sum(map(len, given + found)))

    def rank(self) -> None:
        """The chance that a true pair of the test set ranks above a spoilt one."""
        sources, targets, shuffle = self.lines("test.en"), self.lines("test.fr"), random.Random(0)
        words = [line.split() for line in targets]
        spoilt = {
            "true": targets,
            "mismatched": targets[1:] + targets[:1],
            "untranslated": sources,
            "half missing": [" ".join(own[: len(own) // 2]) for own in words],
            "shuffled": [" ".join(shuffle.sample(own, len(own))) for own in words],
        }
        path, fits = self.folder / "spoilt.fr", {}
        for kind, lines in spoilt.items():
            write_lines(path, lines)
            pairs: list[object] = ["--source", self.captions("test.en"), "--target", path]
            fits[kind] = [float(own["fit"]) for own in self.scores("unaligned", pairs)]
        true = fits.pop("true")
        report("ranking", **{k: fmean(a > b for a in true for b in fits[k]) for k in fits})


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    bench = Bench(Path(sys.argv[1]), Path(sys.argv[2]))
    bench.folder.mkdir(exist_ok=True)
    for part in sys.argv[3:] or ("train", "rescore", "align", "rank"):
        getattr(bench, part)()
