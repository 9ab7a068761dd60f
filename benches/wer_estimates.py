"""How far to trust `wer estimate`, intervals, marked words and the ranking that needs no model.

usage: wer_estimates.py DATA MODELS

DATA is that of wer_quality.py, and MODELS the folder in which that has kept its models. Needs numpy
and scipy.
"""

import random
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from harness import read_records, report, talweg, write_records
from scipy.stats import kendalltau

DRAWS, SIZES = 200, (100, 300)
LOOPS = [
    "und dann und dann ",
    "sous-titres réalisés par la communauté ",
    "gracias por ver ",
    "спасибо за просмотр ",
    "شكرا على المشاهدة ",
    "धन्यवाद ",
    "ご視聴ありがとうございました。",
    "谢谢观看，",  # noqa: RUF001
    "감사합니다 ",
    "ขอบคุณครับ",
]


def true_counts(manifest: Path) -> Any:
    """The errors and the reference's words of each utterance."""
    scores = talweg("wer", "score", manifest, "--show-errors").result["utterances"]
    kinds = ("substitutions", "deletions", "insertions")
    return np.array([[sum(own[kind] for kind in kinds), own["words"]] for own in scores])


def draws(name: str, manifest: Path, model: Path | None, folder: Path) -> None:
    """The model rates the collection once. No estimate is told the recogniser's confidence."""
    counts, collection = true_counts(manifest), folder / "collection.jsonl"
    rate = counts[:, 0].sum() / counts[:, 1].sum()
    records = talweg("wer", "predict", "-m", model, manifest).records if model else None
    kept = ("id", "speaker", "duration", "pred_text", "predicted_wer", "text")
    records = [{k: own[k] for k in kept if k in own} for own in records or read_records(manifest)]
    write_records(collection, (own | {"text": ""} for own in records))

    def trial(size: int, seed: int) -> list[float]:
        sample = folder / f"{seed}.jsonl"
        write_records(sample, random.Random(seed).sample(records, size))
        flags = ["--threads", "1", *(["--predicted", "predicted_wer"] if model else [])]
        found = talweg("wer", "estimate", collection, "--checked", sample, *flags).result
        return [found["estimated_wer"], found["sample_wer"], *found["interval"]]

    for size in SIZES:
        with ThreadPoolExecutor(2) as pool:
            trials = np.array(list(pool.map(trial, [size] * DRAWS, range(DRAWS))))
        ours, plain, low, high = 100 * (trials - rate).T
        report(
            f"{name}, {size} checked, {'with a' if model else 'no'} model",
            rate=100 * rate,
            coverage=np.mean((low <= 0) & (high >= 0)),
            width=np.mean(high - low),
            bias=ours.mean(),
            noise=ours.std() / DRAWS**0.5,
            error=np.abs(ours).mean(),
            error_of_sample=np.abs(plain).mean(),
        )


def loops(data: Path, model: Path, folder: Path) -> None:
    """A real loop has over twice its reference's words, and a third of its word pairs are new."""

    def is_loop(record: Any) -> bool:
        words = record["pred_text"].split()
        pairs = set(zip(words, words[1:], strict=False))
        return len(words) > 2 * len(record["text"].split()) and len(pairs) < len(words) / 3

    records, manifest = read_records(data / "test.jsonl"), folder / "loops.jsonl"
    records += [
        own | {"pred_text": turn * 15, "avg_logprob": -0.1, "made": True}
        for own, turn in zip(records[::100], LOOPS, strict=False)
    ]
    paths = (own | {"audio_filepath": str(data / own["audio_filepath"])} for own in records)
    write_records(manifest, paths)
    are_loops = np.array([is_loop(own) or "made" in own for own in records])
    for name, key, flags in (("the model", "predicted_wer", ["-m", model]), ("none", "risk", [])):
        scores = np.array([own[key] for own in talweg("wer", "predict", manifest, *flags).records])
        share = np.mean(scores >= scores[are_loops].min())
        report(f"loops, with {name}", loops=int(are_loops.sum()), all_in_the_worst=share)


def ranking(manifest: Path) -> None:
    counts, records = true_counts(manifest), read_records(manifest)
    rates = counts[:, 0] / counts[:, 1]
    for name, flags in (("no model", []), ("with Whisper", ["--encoder", "openai/whisper-tiny"])):
        risks = [own["risk"] for own in talweg("wer", "predict", manifest, *flags).records]
        report(f"ranking {manifest.stem}, {name}", kendall=kendalltau(risks, rates).statistic)
    if "avg_logprob" in records[0]:
        doubts = [-own["avg_logprob"] for own in records]
        report("ranking by avg_logprob", kendall=kendalltau(doubts, rates).statistic)


def main(data: Path, models: Path) -> None:
    default, earnings = models / "default.talweg", models / "earnings.talweg"
    with_audio = [data / "test.jsonl", data / "test_wav2vec2.jsonl"]
    sets = {manifest: default for manifest in with_audio}
    # The model of the calls is not used on those that it has learnt from.
    for manifest in sorted((data / "text_only").glob("*.jsonl")):
        is_held_out = manifest.stem == "earnings21-google-test"
        sets[manifest] = earnings if is_held_out else models / "text-only.talweg"

    with tempfile.TemporaryDirectory() as folder:
        for manifest, model in sets.items():
            draws(manifest.stem, manifest, None, Path(folder))
            draws(manifest.stem, manifest, model, Path(folder))
        loops(data, default, Path(folder))
    for manifest in with_audio:
        ranking(manifest)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
