"""The tables of Elloumi et al. on other data, and training without one of its sources.

usage: wer_tables.py DATA FOLDER

DATA has the manifests train.jsonl, dev.jsonl and test.jsonl, whose records have the fields source,
condition, style and accent. Models are kept in FOLDER, and those already there are used again.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from harness import read_records, report, talweg, write_records

EPOCHS = {"text": 10, "mfcc": 3, "text+mfcc": 3, "text+raw": 2, "raw": 2}
LABELS = ["--label", "condition,style,accent"]


def trained(data: Path, model: Path, *flags: object) -> Path:
    if not model.exists():
        dev = ["--dev", data / "dev.jsonl"]
        seconds = talweg("wer", "train", data / "train.jsonl", "-o", model, *dev, *flags).seconds
        report("training", model=model.stem, seconds=seconds)
    return model


def paper_tables(data: Path, folder: Path) -> None:
    runs = {
        f"{arch}-{head}": ["--arch", arch, "--epochs", epochs, "--head", head]
        for arch, epochs in EPOCHS.items()
        for head in ("softmax", "relu")
    }
    runs["multi-task"] = [*runs["text+raw-softmax"], *LABELS]
    models, test = [], data / "test.jsonl"
    for name, flags in runs.items():
        models.append(trained(data, folder / f"{name}.talweg", *flags))
        report(name, **talweg("wer", "eval", "-m", models[-1], test).result)
    fused = [model for model in models if model.stem.startswith(("text+", "multi"))]
    for name, chosen in (("average of all", models), ("average of fused", fused)):
        figures = talweg("wer", "eval", *(f"--model={model}" for model in chosen), test).result
        report(name, mae=figures["mae"], kendall=figures["kendall"])

    probed = ["-m", folder / "text+raw-softmax.talweg", data / "train.jsonl", "--test", test]
    for probe in talweg("wer", "probe", *probed, *LABELS).result["probes"]:
        layers = {layer["layer"]: layer["accuracy"] for layer in probe["layers"]}
        report(f"probe of {probe['field']}", chance=probe["chance"], **layers)


def without_each_source(data: Path, folder: Path) -> Iterator[tuple[str, Path]]:
    """A source, and a folder of manifests in which only the test has it."""
    parts = {}
    for part in ("train", "dev", "test"):
        parts[part] = read_records(data / f"{part}.jsonl")
        for record in parts[part]:
            record["audio_filepath"] = str(data.resolve() / record["audio_filepath"])
    for source in sorted({record["source"] for record in parts["train"]}):
        own = folder / f"without-{source}"
        own.mkdir(exist_ok=True)
        for part, records in parts.items():
            kept = [each for each in records if (each["source"] == source) == (part == "test")]
            write_records(own / f"{part}.jsonl", kept)
        yield source, own


def unseen_sources(data: Path, folder: Path) -> None:
    for source, own in without_each_source(data, folder):
        for arch, flags in (("ensemble", ["--networks", "1"]), ("trees", [])):
            model = trained(own, own / f"{arch}.talweg", "--arch", arch, *flags)
            figures = talweg("wer", "eval", "-m", model, own / "test.jsonl").result
            report(f"unseen {source}", arch=arch, **figures)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    paper_tables(Path(sys.argv[1]), Path(sys.argv[2]))
    unseen_sources(Path(sys.argv[1]), Path(sys.argv[2]))
