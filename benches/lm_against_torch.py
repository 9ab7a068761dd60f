"""Runs the PyTorch peer and talweg in turn on one corpus, with the same threads.

Needs an idle machine, and torch and numpy for the peer. Prints JSON Lines.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import PEER_ENVIRONMENT, median, report, run, talweg


def run_peer(script: Path, texts: list[Path], threads: int) -> Any:
    def peer(*arguments: object) -> Any:
        command = (sys.executable, script, *arguments, "--threads", threads)
        return run(*command, environment=PEER_ENVIRONMENT).result

    # bf16 is the faster only on some processors, so a short trial on the dev text chooses.
    def trial(flags: list[str]) -> float:
        return float(peer(*[texts[1]] * 3, "--steps", 30, *flags)["train_words_per_s"])

    flags = max([[], ["--f32"]], key=trial)
    result = peer(*texts, *flags)
    report("peer", precision="f32" if flags else "bf16", **result)
    return result


def race(peer: Any, texts: list[Path], model: Path, threads: int, shares: list[float]) -> None:
    """Gives talweg ever larger shares of the peer's time, until it is as good."""
    train, dev, test = texts
    for share in shares:
        limit = ("--time-limit", f"{share * peer['seconds']:.0f}s", "--threads", threads)
        training = talweg("lm", "train", train, "--dev", dev, "-o", model, *limit)
        # The peer times its network alone. This is the whole command, with loading and reading.
        evaluation = ("lm", "eval", "-m", model, test, "--threads", threads)
        scoring = median([talweg(*evaluation) for _ in range(5)])
        perplexity = scoring.result["perplexity_without_oovs"]
        speed = scoring.result["tokens"] / scoring.seconds
        report(
            "talweg",
            perplexity_without_oovs=perplexity,
            share_of_peer_time=training.seconds / peer["seconds"],
            score_words_per_s=speed,
            score_speed_ratio=speed / peer["score_words_per_s"],
            peak_megabytes=training.peak_megabytes,
            **training.result,
        )
        if perplexity <= peer["perplexity_known"]:
            return


def scaling(texts: list[Path], model: Path, threads: int) -> None:
    """Short runs of the network in `model`, on one thread and on all, taking turns."""
    info = talweg("info", model).result
    sizes = {
        "--embedding-dim": info["context_dims"][0],
        "--hidden": info["hidden"][0],
        "--output-dim": info["output_dim"],
        "--shortlist": info["recipe"]["shortlist"],
        "--classes": info["recipe"]["classes"],
        "--batch-size": info["recipe"]["batch_size"],
    }
    flags = [word for pair in sizes.items() for word in pair]

    def speed(count: int) -> float:
        command = ("lm", "train", texts[0], "--dev", texts[1], "-o", model, "--steps", 500)
        return float(talweg(*command, *flags, "--threads", count).result["words_per_second"])

    pairs = sorted(((speed(1), speed(threads)) for _ in range(3)), key=lambda p: p[1] / p[0])
    one, many = pairs[1]
    report("threads", one=one, all=many, ratio=many / one)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with {train,valid,test}.txt.xz")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--peer", type=Path, default=Path(__file__).with_name("torch_lm.py"))
    parser.add_argument("--shares", type=float, nargs="+", default=[0.2, 0.4])
    arguments = parser.parse_args()
    texts = [arguments.data / f"{part}.txt.xz" for part in ("train", "valid", "test")]
    peer = run_peer(arguments.peer, texts, arguments.threads)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.talweg"
        race(peer, texts, model, arguments.threads, arguments.shares)
        scaling(texts, model, arguments.threads)


if __name__ == "__main__":
    main()
