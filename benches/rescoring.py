"""Trains language models, and rescores the N-best lists of a recogniser or a translator."""

import argparse
from pathlib import Path

from harness import read_lines, report, talweg, write_lines
from speech_text import write_speech_text

Lists = tuple[Path, Path]


def train(text: Path, dev: Path, time_limit: str, folder: Path) -> dict[str, list[Path]]:
    """The sets of models to compare."""
    network, counts, mixed = (folder / f"{name}.talweg" for name in ("network", "5gram", "mixed"))
    runs = [
        talweg("lm", "train", text, "--dev", dev, "-o", network, "--time-limit", time_limit),
        talweg("lm", "train", text, "-o", counts, "--arch", "ngram"),
        talweg("lm", "mix", network, counts, "--dev", dev, "-o", mixed),
    ]
    report("training", seconds=sum(run.seconds for run in runs), mixing=runs[-1].result)
    return {"5-gram": [counts], "network": [network], "both": [network, counts], "mixed": [mixed]}


def rescore(
    models: dict[str, list[Path]], metric: str, tuning: Lists, test: Lists, *more: str
) -> None:
    for name, paths in models.items():
        weights = paths[0].with_name(f"{name}.json")
        flags = [word for path in paths for word in ("-m", path)]
        flags += ["--ref", tuning[1], "--metric", metric, "-o", weights, *more]
        tuned = talweg("rescore", "tune", tuning[0], *flags)
        applied = talweg("rescore", "apply", test[0], "--weights", weights)
        result = talweg("rescore", "eval", test[0], "--weights", weights, "--ref", test[1]).result
        times = {"seconds_to_tune": tuned.seconds, "seconds_to_apply": applied.seconds}
        report(name, tuning_set=tuned.result["rescored"], **times, **result)


def speech(data: Path, folder: Path) -> None:
    text, dev = folder / "train.txt", folder / "valid.txt"
    for target in (text, dev):
        write_speech_text(data / "eltec-en" / f"{target.name}.xz", target)

    def lists(name: str) -> Lists:
        stem = data / "librispeech-nbest" / name
        return stem.with_suffix(".nbest.xz"), stem.with_suffix(".ref.xz")

    forward, reverse, counts = (folder / f"{name}.talweg" for name in ("fw", "bw", "5gram"))
    training = ("lm", "train", text, "--dev", dev, "--time-limit", "6m")
    runs = [talweg(*training, "-o", forward), talweg(*training, "-o", reverse, "--reverse")]
    report("training", seconds=sum(run.seconds for run in runs))
    talweg("lm", "train", text, "-o", counts, "--arch", "ngram")

    both, sets = [forward, reverse], (lists("dev-other"), lists("test-other"))
    rescore({"5-gram": [counts], "network": [forward], "both directions": both}, "wer", *sets)
    rescore({"recombined": both}, "wer", *sets, "--recombine")


def translation_halves(data: Path, folder: Path) -> tuple[Lists, Lists]:
    """Each list has its source beside it, with the suffix `.en`."""

    def half(name: str, ids: range) -> Lists:
        nbest, references = folder / f"{name}.nbest", folder / f"{name}.txt"
        hypotheses = read_lines(data / "dev.t5.nbest.xz")
        write_lines(nbest, (line for line in hypotheses if int(line.split()[0]) in ids))
        for path, side in ((references, "dev.fr.xz"), (nbest.with_suffix(".en"), "dev.en.xz")):
            write_lines(path, read_lines(data / side)[ids.start : ids.stop])
        return nbest, references

    return half("first", range(507)), half("second", range(507, 1014))


def translation(data: Path, folder: Path) -> None:
    tuning, test = translation_halves(data, folder)
    rescore(train(data / "train.fr.xz", tuning[1], "5m", folder), "bleu", tuning, test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["speech", "translation"])
    parser.add_argument("data", type=Path, help="see docs/benchmarks.md")
    parser.add_argument("folder", type=Path, help="where to save texts, models and weights")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    (speech if arguments.task == "speech" else translation)(arguments.data, arguments.folder)


if __name__ == "__main__":
    main()
